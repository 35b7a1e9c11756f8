"""The steps that a workload waits for, as its annotation karmada-queues/after names them."""

import re
from typing import NamedTuple

from queues.core import names

MAX_STEPS = 100
_LONGEST_TEXT = 64 * 1024
_STEP = re.compile(r"(?:([a-z][-a-z0-9.]{0,315})/)?([a-z0-9](?:[-a-z0-9.]{0,251}[a-z0-9])?)")
# People also write a list as in JSON or YAML, and kubectl's `-o name` gives one to a line.
_BETWEEN = re.compile(r"""[\s,;\[\]"'\ufeff]+""")


class Step(NamedTuple):
    """As kubectl takes one: `prepare`, `job/prepare`, `jobs/prepare` or `job.batch/prepare`."""

    # Empty if `problem` says why it cannot be read.
    name: str
    # In lower case. Empty for any kind.
    kind: str = ""
    problem: str = ""

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}" if self.kind else self.name

    def takes(self, kind: str) -> bool:
        """`kind` is written with its group, as in Job.batch."""
        word, _, group = self.kind.partition(".")
        own_word, _, own_group = kind.lower().partition(".")
        spellings = ("", own_word, f"{own_word}s", f"{own_word}es")
        return word in spellings and re.sub(r"^v\d\w*\.", "", group) in ("", own_group)


def read(text: str) -> tuple[Step, ...]:
    """What cannot be read is kept as a step with a problem, so that a slip never lets work go early."""
    closed_up = re.sub(r" ?/ ?", "/", " ".join(text[:_LONGEST_TEXT].lower().split()))
    words = [word for word in dict.fromkeys(_BETWEEN.split(closed_up)) if word.strip("-")]
    if len(words) > MAX_STEPS or len(text) > _LONGEST_TEXT:
        return (Step("", problem=f"it may name at most {MAX_STEPS} steps"),)
    return tuple(map(_step, words))


def _step(word: str) -> Step:
    if found := _STEP.fullmatch(word):
        return Step(found[2], found[1] or "")
    return Step(
        "", problem=f"'{names.printable(word, 80)}' is not a name, or a kind/name, in its own namespace"
    )
