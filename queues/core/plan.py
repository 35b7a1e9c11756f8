"""The plan as a pure function: what would be released now, and why the rest would wait."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from queues.core.board import Board, Release
from queues.core.queue import Charge, Federation, Job, Queue, Round, Turn
from queues.core.reasons import Verdict


@dataclass(frozen=True, slots=True)
class Situation:
    queues: Sequence[Queue]
    jobs: Sequence[Job] = ()
    charges: Mapping[str, Charge] = field(default_factory=dict)
    federation: Federation = field(default_factory=Federation)
    round: Round = field(default_factory=Round)

    def board(self) -> Board:
        board = Board(self.round)
        board.configure(self.queues, self.federation)
        for key, charge in self.charges.items():
            board.charge(key, charge)
        for job in self.jobs:
            board.put(job)
        return board


@dataclass(frozen=True, slots=True)
class Plan:
    releases: list[Release]
    verdicts: dict[str, Verdict]
    round: Round
    turns: dict[str, Turn]


def plan(situation: Situation, now: float) -> Plan:
    board = situation.board()
    releases = list(iter(lambda: board.release(now), None))
    board.explain(now)
    return Plan(releases, {key: board.verdict(key) for key in board.jobs}, board.round, board.turns)
