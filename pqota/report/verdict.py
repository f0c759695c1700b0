"""The verdict in plain sentences, for the top of the report and the end of the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pqota.judge.costs import comparisons
from pqota.report.campaigns import ending, reach
from pqota.report.grid import UPTANE, AttackCell, Grid
from pqota.report.words import counted, listed, size, stolen
from pqota.results.models import EncryptedRelease, Outcome, Results, RunResult
from pqota.results.stages import VehicleAtStage


@dataclass(frozen=True)
class Statement:
    topic: str
    text: str
    losses: Sequence[tuple[AttackCell, str]] = field(default=())


def verdict_on(results: Results, grid: Grid) -> list[Statement]:
    findings = list(grid.findings())
    real = [each for each in findings if each.column == UPTANE]
    controls = [each for each in findings if each.column != UPTANE]
    return [
        *_attacks(real, controls),
        *_detected(real),
        *_lost(real),
        *(_migration(run, results) for run in results.runs if run.stages),
        *(_campaigns(run, results) for run in results.runs if run.campaigns),
        *_confidentiality(results.runs),
        *_cost(results),
    ]


def headline(results: Results) -> str:
    passed, total = sum(run.passed for run in results.runs), len(results.runs)
    return f"{passed} of {total} runs passed."


def _attacks(real: Sequence[AttackCell], controls: Sequence[AttackCell]) -> Iterator[Statement]:
    counts = Counter(each.verdict for each in real)
    words = {Outcome.BLOCKED: "blocked", Outcome.DETECTED: "only detected"}
    words[Outcome.SUCCEEDED] = "lost to"
    sentences = []
    if judged := [f"{word} {counts[key]}" for key, word in words.items() if counts[key]]:
        sentences.append(f"Uptane met {counted(len(real), 'attack')}. It {listed(judged)}.")
    if unjudged := sum(each.attack.outcome is None for each in real):
        sentences.append(f"{counted(unjudged, 'attack')} on Uptane reached no verdict.")
    if not real:
        sentences.append("No attack was made on the Uptane client.")
    if controls:
        won = sum(each.attack.outcome is Outcome.SUCCEEDED for each in controls)
        sentences.append(f"On the weaker controls, {won} of {len(controls)} succeeded.")
    elif real:
        sentences.append("No weaker client or Director was attacked beside it.")
    yield Statement("Attacks", " ".join(sentences))


def _detected(real: Sequence[AttackCell]) -> Iterator[Statement]:
    attacks = [each.attack for each in real if each.attack.outcome is Outcome.DETECTED]
    names = [a.kind + (f" with {stolen(a.stolen_keys)}" if a.stolen_keys else "") for a in attacks]
    if names:
        text = f"Uptane could not prevent {listed(names, 12)}, but the operator was told."
        yield Statement("Only detected", text)


def _lost(real: Sequence[AttackCell]) -> Iterator[Statement]:
    lost = [each for each in real if each.attack.outcome is Outcome.SUCCEEDED]
    if not lost:
        return
    surprises = sum(bool(each.attack.problem) for each in lost)
    text = "These succeeded, as their scenarios expect, so they fail no run:"
    if surprises:
        text = f"These succeeded, {surprises} of them unexpectedly, which fails a run:"
    suites = Counter(each.attack.signing for each in real)
    usual = suites.most_common(1)[0][0]
    yield Statement("Lost", text, [(each, _loss(each, usual)) for each in lost])


def _loss(finding: AttackCell, usual_suite: str) -> str:
    attack = finding.attack
    text = f"with {stolen(attack.stolen_keys)}"
    if not attack.stolen_keys or finding.names_groups:
        text += f", on the group {listed(finding.groups, 3)}"
    if attack.signing != usual_suite:
        text += f", under {attack.signing}"
    text += f": {_harm(finding)}."
    if attack.recovered is not None:
        text += " It recovers over the air." if attack.recovered else " No recovery over the air."
    return text + (" Not expected." if attack.problem else "")


def _harm(finding: AttackCell) -> str:
    """The goal, with a name in place of an image's hash."""
    attack = finding.attack
    if attack.goal_sha256 is None:
        return attack.goal or "it reached its goal"
    name, how = "the attacker's own image", ""
    for image in finding.run.images:
        if image.package_bytes and image.sha256 == attack.goal_sha256:
            name = f"the genuine image {image.name}"
            is_edited = image.release != attack.goal_release
            how = ", under a false release counter" if is_edited else ", as the attacker chose"
    is_read = attack.goal_release is None
    return f"the attacker holds {name}" if is_read else f"the ECU runs {name}{how}"


def _migration(run: RunResult, results: Results) -> Statement:
    stage = run.stages[-1]
    forgeable = _share([each for each in stage.vehicles if each.forgeable])
    stranded = _share([each for each in stage.vehicles if each.stranded])
    text = (
        f"At the last stage of {_name(run, results)} ({stage.name}), "
        f"a quantum attacker {'forges' if stage.quantum_attacker else 'would forge'} updates for "
        f"{forgeable[0]} of {counted(len(stage.vehicles), 'vehicle')}{forgeable[1]}. "
        f"The stage leaves {stranded[0]} stranded, unable to update{stranded[1]}."
    )
    return Statement("Migration", text)


def _campaigns(run: RunResult, results: Results) -> Statement:
    sentences = [f"{_name(run, results)} has {counted(len(run.campaigns), 'campaign')}."]
    for each in run.campaigns[-3:]:
        was_paused = each.pauses and each.state != "paused"
        pauses = f", after {counted(len(each.pauses), 'pause')}" if was_paused else ""
        sentences.append(f"That of {listed(each.images)} is {ending(each)}{pauses}: {reach(each)}.")
    return Statement("Campaigns", " ".join(sentences))


def _name(run: RunResult, results: Results) -> str:
    has_siblings = sum(other.scenario == run.scenario for other in results.runs) > 1
    return run.title if has_siblings else run.scenario


def _share(vehicles: Sequence[VehicleAtStage]) -> tuple[str, str]:
    if not vehicles:
        return "none", ""
    return f"{len(vehicles):,}", f" ({listed(each.group for each in vehicles)})"


def _confidentiality(runs: Sequence[RunResult]) -> Iterator[Statement]:
    releases = [release for run in runs for release in run.encrypted]
    if not releases:
        return

    def named(chosen: list[EncryptedRelease]) -> str:
        return listed(f"{each.image} ({each.weakest})" for each in chosen)

    text = "An encrypted release is only as confidential as its weakest recipient, in brackets."
    if weak := [each for each in releases if not each.resists_quantum_attacker]:
        text += f" A quantum attacker who recorded the traffic can open {named(weak)}."
    if strong := [each for each in releases if each.resists_quantum_attacker]:
        text += f" {'It' if weak else 'A quantum attacker'} cannot open {named(strong)}."
    yield Statement("Secrecy", text)


def _cost(results: Results) -> Iterator[Statement]:
    """Whichever sets the most suites side by side."""
    subjects = {"idle": "An idle poll takes", "update": "Beyond its images, an update takes"}
    choices = [(kind, each.of(kind)) for kind in subjects for each in comparisons(results)]
    kind, samples = max(choices, key=lambda choice: len(choice[1]), default=("", []))
    if ranked := sorted((poll.overhead_bytes, cost.signing) for cost, poll in samples):
        ends = [f"{size(count)} under {suite}" for count, suite in (ranked[0], ranked[-1])]
        span = f"from {ends[0]} to {ends[1]}" if len(ranked) > 1 else ends[0]
        ecus = counted(samples[0][0].ecus, "ECU")
        yield Statement("Cost", f"{subjects[kind]} {span} (measured, on a vehicle of {ecus}).")
