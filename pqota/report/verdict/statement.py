"""One part of the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from pqota.results.models import Results, RunResult


class Gravity(IntEnum):
    """Worst first. The gravest statement gives the report its headline."""

    FORGEABLE = auto()
    FORGEABLE_FROM_PRIMARY = auto()
    LOST = auto()
    DISRUPTABLE = auto()
    IMPERSONABLE = auto()
    READABLE = auto()
    STRANDED = auto()
    UNKNOWN = auto()
    DETECTED = auto()
    UNFINISHED = auto()
    SAFE = auto()
    UNCONTROLLED = auto()
    BLOCKED = auto()
    FINISHED = auto()
    NEUTRAL = auto()

    @property
    def tone(self) -> str:
        if self <= Gravity.STRANDED:
            return "bad"
        return "open" if self < Gravity.SAFE or self is Gravity.UNCONTROLLED else "good"


@dataclass(frozen=True)
class Point:
    label: str  # a kind of finding, or of attack
    text: str
    meaning: str = ""  # of a finding
    causes: Sequence[tuple[str, str]] = ()  # each with its remedy; the commonest first
    anchor: str = ""  # of its evidence


@dataclass(frozen=True)
class Statement:
    topic: str
    text: str
    points: Sequence[Point] = ()
    headline: str = ""  # should it be the gravest
    gravity: Gravity = Gravity.NEUTRAL
    extent: float = 0  # the share of the fleet, which settles ties


def name_of(run: RunResult, results: Results) -> str:
    has_siblings = sum(other.scenario == run.scenario for other in results.runs) > 1
    return run.title if has_siblings else run.scenario


def opening(run: RunResult, results: Results, sentence: str) -> str:
    """Names the run, if there are others."""
    if len(results.runs) > 1:
        return f"In {name_of(run, results)}, {sentence}"
    return sentence[0].upper() + sentence[1:]
