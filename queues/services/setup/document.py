"""The file as a whole: which sections it can have, and reading them all before any is applied."""

from django.core.exceptions import ValidationError

from queues.services import fields
from queues.services.queues import queue_file
from queues.services.queues.queue_file import Block, FileError
from queues.services.setup import kind_rules, price_list, quota, zero
from queues.services.setup.section import MAX_PROBLEMS, Entry, Section, located

POOLS, FEDERATION, QUEUES = quota.Pools(), quota.TheFederation(), quota.Queues()
# In the order in which they are applied, so that each can name what those before it create.
SECTIONS: tuple[Section, ...] = (
    POOLS,
    FEDERATION,
    QUEUES,
    price_list.Prices(),
    kind_rules.Kinds(),
    zero.Schedules(),
    zero.IdleRules(),
)


def read(raw: bytes) -> dict[Section, list[Entry]]:
    """The entries of each section that the file has."""
    document = _top(queue_file.read(raw))
    found, problems = {}, []
    for section in SECTIONS:
        try:
            if section.key in document:
                found[section] = section.read(document)
        except FileError as error:
            problems += error.problems
    if problems:
        raise FileError(*sorted(problems, key=lambda problem: problem[0])[:MAX_PROBLEMS])
    if not found:
        raise FileError((document.line, QUEUES.how_to_write))
    return found


def _top(document: object) -> Block:
    if not isinstance(document, Block):
        raise FileError((1, f"{'The file is empty. ' if document is None else ''}{QUEUES.how_to_write}"))
    try:
        fields.refuse_unknown(queue_file.sections(document), [section.key for section in SECTIONS], "key")
    except ValidationError as error:
        raise FileError(*located(error, document)) from error
    return document
