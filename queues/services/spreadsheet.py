"""CSV in which a spreadsheet reads numbers as numbers, and runs no text as a formula."""

import csv
import re
from collections.abc import Iterable
from io import StringIO
from typing import Any

# Without it, Excel reads UTF-8 as a legacy encoding.
BYTE_ORDER_MARK = "\ufeff"
CONTENT_TYPE = "text/csv; charset=utf-8"

_LIKE_A_NUMBER = re.compile(r"0\d+|\d{16,}|\d+\.\d*0|[\d.]+e-?\d+|\d+-\d+(-\d+)?|true|false", re.IGNORECASE)


def lines(table: Iterable[Iterable[Any]]) -> str:
    text = StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in table)
    return text.getvalue()


def as_text(name: str) -> str:
    """For a name that a spreadsheet would change by reading it as a number or a date, such as 0042."""
    return f"'{name}" if _LIKE_A_NUMBER.fullmatch(name) else name


def _inert(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, and shows it as text after an apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
