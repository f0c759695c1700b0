"""What the scenarios' own attack steps showed."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pqota.judge.controls import Doubt
from pqota.report.grid import UPTANE, AttackCell, Grid, aim, recovery
from pqota.report.verdict.statement import Gravity, Point, Statement
from pqota.report.words import counted, listed, share, stolen
from pqota.results.models import AttackResult, Outcome, Results


def statements(results: Results, grid: Grid) -> Iterator[Statement]:
    cells = list(grid.findings())
    real = [each for each in cells if each.column == UPTANE]
    if cells:
        controls = [each for each in cells if each.column != UPTANE]
        has_stages = any(run.stages for run in results.runs)
        yield _counts(real, controls, has_stages)
    yield from _shown_nothing(cells)
    yield from _uncontrolled(real)
    yield from _detected(real)
    yield from _lost(real)


def _counts(
    real: Sequence[AttackCell], controls: Sequence[AttackCell], has_stages: bool
) -> Statement:
    counts = Counter(each.verdict for each in real)
    words = {Outcome.BLOCKED: "blocked", Outcome.DETECTED: "only detected"}
    words[Outcome.SUCCEEDED] = "lost to"
    blocked = share(counts[Outcome.BLOCKED], len(real), "attack")
    headline, gravity = f"The Uptane client blocked {blocked}.", Gravity.BLOCKED
    sentences = []
    if judged := [f"{word} {counts[key]}" for key, word in words.items() if counts[key]]:
        sentences.append(f"Uptane met {counted(len(real), 'attack')}. It {listed(judged)}.")
    if unjudged := sum(each.attack.outcome is None for each in real):
        sentences.append(f"{counted(unjudged, 'attack')} on Uptane reached no verdict.")
        headline = f"{share(unjudged, len(real), 'attack')} on the Uptane client showed nothing."
        gravity = Gravity.UNKNOWN
    if not real:
        sentences.append("No attack was made on the Uptane client.")
    if controls:
        won = sum(each.attack.outcome is Outcome.SUCCEEDED for each in controls)
        sentences.append(f"On controls, weakened on purpose, {won} of {len(controls)} succeeded.")
        if not real:
            lost = share(won, len(controls), "attack")
            headline = f"{lost} succeeded against weakened controls. Uptane itself met none."
            gravity = Gravity.UNKNOWN
    else:
        sentences.append("No weaker client or Director was attacked beside it.")
    if has_stages and counts[Outcome.BLOCKED]:
        sentences.append(
            "A blocked attack clears no vehicle: it takes one route with the keys that it names, "
            "where a stage takes every route with every classical key."
        )
    return Statement("Attacks", " ".join(sentences), headline=headline, gravity=gravity)


def _shown_nothing(cells: Sequence[AttackCell]) -> Iterator[Statement]:
    if void := [_name(each.attack) for each in cells if each.doubt is Doubt.CONTROL_HELD]:
        yield Statement(
            "Shown nothing",
            f"No control fell to {listed(void, 12)}, so being blocked says nothing of a client. "
            "Mend the attack, or add a weaker control.",
            headline=f"No control fell to {listed(void, 4)}, so blocking it shows nothing.",
            gravity=Gravity.UNKNOWN,
        )


def _uncontrolled(real: Sequence[AttackCell]) -> Iterator[Statement]:
    if alone := [each.attack for each in real if each.doubt is Doubt.NO_CONTROL]:
        blocked = sum(each.attack.outcome is Outcome.BLOCKED for each in real)
        yield Statement(
            "No control",
            f"No control ran beside {share(len(alone), blocked, 'blocked attack')} "
            f"({listed((each.kind for each in alone), 12)}), so nothing here shows that the same "
            "attack, with the same keys, works on a weaker client.",
            headline=f"The Uptane client blocked {share(blocked, len(real), 'attack')}, "
            f"but {len(alone):,} had no control.",
            gravity=Gravity.UNCONTROLLED,
        )


def _detected(real: Sequence[AttackCell]) -> Iterator[Statement]:
    attacks = [each.attack for each in real if each.attack.outcome is Outcome.DETECTED]
    if attacks:
        names, some = listed(map(_name, attacks), 12), share(len(attacks), len(real), "attack")
        yield Statement(
            "Only detected",
            f"Uptane could not prevent {names}, but the operator was told.",
            headline=f"The Uptane client could not prevent {some}, but the operator was told.",
            gravity=Gravity.DETECTED,
        )


def _lost(real: Sequence[AttackCell]) -> Iterator[Statement]:
    lost = [each for each in real if each.attack.outcome is Outcome.SUCCEEDED]
    if not lost:
        return
    surprises = sum(bool(each.attack.problem) for each in lost)
    text = "These succeeded, as their scenarios expect, so they fail no run:"
    if surprises:
        text = f"These succeeded, {surprises} of them unexpectedly, which fails a run:"
    usual = Counter(each.attack.signing for each in real).most_common(1)[0][0]
    names = list(dict.fromkeys(_name(each.attack) for each in lost))
    which = names[0] if len(names) == 1 else listed((each.attack.kind for each in lost), 4)
    some = share(len(lost), len(real), "attack")
    yield Statement(
        "Lost",
        text,
        [Point(each.attack.kind, _loss(each, usual), anchor=f"a{each.number}") for each in lost],
        headline=f"{some} succeeded against the Uptane client: {which}.",
        gravity=Gravity.LOST,
    )


def _name(attack: AttackResult) -> str:
    return attack.kind + (f" with {stolen(attack.stolen_keys)}" if attack.stolen_keys else "")


def _loss(cell: AttackCell, usual_suite: str) -> str:
    attack = cell.attack
    parts = [
        f"with {stolen(attack.stolen_keys)}",
        aim(attack),
        (not attack.stolen_keys or cell.names_groups) and f"on the group {listed(cell.groups, 3)}",
        attack.signing != usual_suite and f"under {attack.signing}",
    ]
    sentences = [
        f"{', '.join(part for part in parts if part)}: {_harm(cell)}.",
        attack.recovered is not None and recovery(attack),
        attack.problem and "Not expected.",
    ]
    return " ".join(each for each in sentences if each)


def _harm(cell: AttackCell) -> str:
    """The goal, with a name in place of an image's hash."""
    attack = cell.attack
    if attack.goal_sha256 is None:
        return attack.goal or "it reached its goal"
    name, how = "the attacker's own image", ""
    for image in cell.run.images:
        if image.package_bytes and image.sha256 == attack.goal_sha256:
            name = f"the genuine image {image.name}"
            is_edited = image.release != attack.goal_release
            how = ", under a false release counter" if is_edited else ", as the attacker chose"
    is_read = attack.goal_release is None
    return f"the attacker holds {name}" if is_read else f"the ECU runs {name}{how}"
