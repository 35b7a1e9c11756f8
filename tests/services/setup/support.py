import re
from pathlib import Path

import pytest

from queues.services.access import COMMAND_LINE
from queues.services.queues import declarative
from queues.services.queues.queue_file import FileError

DOCS = Path(__file__).parents[3] / "docs"
# The guide's second file has every section.
QUEUES_ONLY, EVERYTHING = re.findall(
    r"```yaml\n(.*?)```", (DOCS / "queues-as-code.md").read_text(), re.DOTALL
)


def apply(text, **options):
    """The changes as `action name`, and the notes."""
    notes, raw = [], text if isinstance(text, bytes) else text.encode()
    changes = declarative.apply(actor=COMMAND_LINE, raw=raw, tell=notes.extend, **options)
    return [f"{change.action} {change.name}" for change in changes], notes


def stored():
    return declarative.export(COMMAND_LINE, everything=True)


def problems(text, **options):
    before = stored()
    with pytest.raises(FileError) as raised:
        apply(text, **options)
    assert stored() == before
    return raised.value.causes
