"""What each migration's last stage found, and why another result of its run may differ."""

from collections.abc import Iterator, Sequence

from pqota.report.grid import UPTANE, AttackCell, Grid
from pqota.report.stages import MEANINGS, UNKNOWN, Tally, safe_count, tallies, unprobed
from pqota.report.verdict.statement import Gravity, Point, Statement, name_of, opening
from pqota.report.words import counted, ecus_named, listed, share, stolen
from pqota.results.models import AttackResult, EncryptedRelease, Event, Outcome, Results, RunResult
from pqota.results.stages import FindingKind, StageResult

_HARMS = {
    FindingKind.FORGEABLE: "can still be forged, through",
    FindingKind.FORGEABLE_FROM_PRIMARY: "can still be forged from inside the vehicle, through",
    FindingKind.DISRUPTABLE: "can still have their updates disrupted, through",
    FindingKind.IMPERSONABLE: "can still be impersonated, through",
    FindingKind.READABLE: "can still have their encrypted software read, through",
    FindingKind.STRANDED: "can no longer be updated, because of",
}
_FORGERIES = {FindingKind.FORGEABLE, FindingKind.FORGEABLE_FROM_PRIMARY}


def statements(results: Results, grid: Grid) -> Iterator[Statement]:
    for run in results.runs:
        if run.stages:
            yield (last := _last_stage(run, results))
            yield from _beyond_the_stage(run, results, grid, last.gravity)
        yield from _strandings(run, results)
    yield from _secrecy(results)


def since_last_stage(run: RunResult) -> Sequence[Event]:
    places = [place for place, event in enumerate(run.events) if event.event == "stage"]
    return run.events[places[-1] + 1 :] if places else run.events


def _last_stage(run: RunResult, results: Results) -> Statement:
    *earlier, stage = run.stages
    found, unknown = tallies(stage), unprobed(stage)
    total, safe = len(stage.vehicles), safe_count(stage)
    if found:
        worst = found[0]
        gravity, count = Gravity[worst.kind.name], len(worst.vehicles)
        harm = _HARMS[worst.kind].replace("their", "its" if count == 1 else "their")
        answer = f"{share(count, total)} {harm} {ecus_named(worst.commonest_hardware)}"
    elif unknown:
        gravity, count = Gravity.UNKNOWN, len(unknown)
        answer = f"{share(count, total)} could not be probed, and may be at risk"
    elif total:
        gravity, count = Gravity.SAFE, 0
        everyone = {1: "the one vehicle is", 2: "both vehicles are"}.get(
            total, f"all {total:,} vehicles are"
        )
        answer = f"{everyone} safe from a quantum attacker"
    else:
        gravity, count, answer = Gravity.UNKNOWN, 0, "no vehicle was left to probe"
    which = f"the last stage of {name_of(run, results)}"
    verb = "is" if 1 in (safe, total) else "are"
    text = f"At {stage.name}, {which}, {share(safe, total)} {verb} safe."
    if earlier:
        counts = (f"{safe_count(each):,} at {each.name}" for each in earlier)
        text += f" Before that, the count was {listed(counts, len(earlier))}."
    points = [_point(each, total) for each in found]
    if unknown:
        groups = listed(each.group for each in unknown)
        points.append(
            Point(UNKNOWN, f"{share(len(unknown), total)} ({groups}).", MEANINGS[UNKNOWN])
        )
    headline = opening(run, results, f"after {stage.name}, {answer}.")
    return Statement("Migration", text, points, headline, gravity, count / max(total, 1))


def _point(tally: Tally, total: int) -> Point:
    who = f"{share(len(tally.vehicles), total)} ({listed(tally.vehicles.values())})"
    causes = [cause for cause, _ in tally.causes.most_common()]
    text = f"{who}, at {ecus_named(tally.commonest_hardware)}."
    return Point(tally.kind, text, MEANINGS[tally.kind], causes)


def _beyond_the_stage(
    run: RunResult, results: Results, grid: Grid, gravity: Gravity
) -> Iterator[Statement]:
    """Attacks that did harm of a kind that the last stage did not find in their victims."""
    stage = run.stages[-1]
    later = {each.details["id"] for each in since_last_stage(run) if each.event == "attack"}
    points = [
        Point(cell.attack.kind, _why_it_won(cell, stage, later), anchor=f"a{cell.number}")
        for cell in grid.findings()
        if cell.run is run and cell.attack.outcome is Outcome.SUCCEEDED
        if not _is_foretold(cell, stage)
    ]
    if points:
        text = (
            f"{counted(len(points), 'attack')} of {name_of(run, results)} did harm that the stage "
            f"{stage.name} does not show. Both results hold:"
        )
        after_both = max(gravity, Gravity.LOST)
        yield Statement("Why they differ", text, points, gravity=after_both, extent=-1)


def _is_foretold(cell: AttackCell, stage: StageResult) -> bool:
    attack, victims = cell.attack, set(cell.vehicles)
    kinds = _findings_like(attack, cell.run)
    return all(
        any(
            finding.kind in kinds
            for ecu in vehicle.ecus
            if ecu.hardware == attack.hardware or attack.goal_sha256 is None
            for finding in ecu.findings
        )
        for vehicle in stage.vehicles
        if vehicle.id in victims
    )


def _findings_like(attack: AttackResult, run: RunResult) -> set[FindingKind]:
    if attack.goal_sha256 is None:
        return {*_FORGERIES, FindingKind.DISRUPTABLE, FindingKind.IMPERSONABLE}
    if attack.goal_release is None:
        return {FindingKind.READABLE}
    is_genuine = any(e.package_bytes and e.sha256 == attack.goal_sha256 for e in run.images)
    return {*_FORGERIES, FindingKind.DISRUPTABLE} if is_genuine else _FORGERIES


def _why_it_won(cell: AttackCell, stage: StageResult, later: set[str]) -> str:
    attack = cell.attack
    if cell.column != UPTANE:
        return f"succeeded against a control ({cell.column}), which lacks a check on purpose."
    if any(not (each == "classical" or each.endswith(" key")) for each in attack.stolen_keys):
        keys = stolen(attack.stolen_keys)
        return f"was handed {keys}. A stage's attacker breaks classical keys, and steals none."
    if attack.signing != stage.signing:
        return f"succeeded under {attack.signing}, and the stage was judged under {stage.signing}."
    when = "after" if attack.id in later else "before"
    return f"succeeded {when} the stage, which judged only its own day and its own routes."


def _strandings(run: RunResult, results: Results) -> Iterator[Statement]:
    """What dry runs foretold, where no stage followed to find out."""
    count = sum(event.event == "rotate" for event in since_last_stage(run))
    for rotation in run.rotations[len(run.rotations) - count :]:
        if vehicles := {each.vehicle for each in rotation.would_strand}:
            verb = "leaves" if rotation.published else "would leave"
            change = f"the key rotation at line {rotation.line}"
            answer = f"{change} {verb} {share(len(vehicles), len(run.vehicles))} unable to update"
            headline = opening(run, results, f"{answer}.")
            yield Statement(
                "Rotation",
                f"{headline} That is its dry run's forecast; no stage followed to try it.",
                headline=headline,
                gravity=Gravity.STRANDED,
                extent=len(vehicles) / len(run.vehicles),
            )


def _secrecy(results: Results) -> Iterator[Statement]:
    releases = [release for run in results.runs for release in run.encrypted]
    if not releases:
        return

    def named(chosen: list[EncryptedRelease]) -> str:
        return listed(f"{each.image} ({each.weakest})" for each in chosen)

    text = "An encrypted release is only as confidential as its weakest recipient, in brackets."
    if weak := [each for each in releases if not each.resists_quantum_attacker]:
        text += f" A quantum attacker who recorded the traffic can open {named(weak)}."
    if strong := [each for each in releases if each.resists_quantum_attacker]:
        text += f" From a recording alone, a quantum attacker cannot open {named(strong)}."
    text += "".join(_secrecy_against_stages(results))
    if not weak:
        yield Statement("Secrecy", text)
        return
    opened = listed(each.image for each in weak)
    headline = f"A quantum attacker who recorded the traffic can open the encrypted {opened}."
    yield Statement("Secrecy", text, headline=headline, gravity=Gravity.READABLE)


def _secrecy_against_stages(results: Results) -> Iterator[str]:
    def is_readable(stage: StageResult) -> bool:
        return any(each.kind is FindingKind.READABLE for each in tallies(stage))

    opened, closed = [], []
    for run in results.runs:
        name, resists = name_of(run, results), [e.resists_quantum_attacker for e in run.encrypted]
        if any(resists):
            opened += [f"{stage.name} in {name}" for stage in run.stages if is_readable(stage)]
        if not all(resists):
            closed += [f"{s.name} in {name}" for s in run.stages[-1:] if not is_readable(s)]
    if opened:
        yield f" But it has other routes than a recording, and read releases at {listed(opened)}."
    if closed:
        yield (
            f" Nothing was readable at {listed(closed)}, which knew only the recipients "
            "of its own day; a recording made under weaker keys stays open."
        )
