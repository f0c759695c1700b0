"""The summary that ends a run. Users' text goes in as `Text`, so it is never read as markup."""

import textwrap
from collections import Counter

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ota_core.io.text import printable
from pqota.report import campaigns
from pqota.report.grid import UPTANE, AttackCell, Grid, GridRow, attack_grid
from pqota.report.verdict import headline, verdict_on
from pqota.report.words import listed
from pqota.results.models import Outcome, Results, RunResult
from pqota.results.stages import VehicleAtStage

_COLOURS = {Outcome.BLOCKED: "green", Outcome.SUCCEEDED: "red"}
_LABEL_WIDTH = 31  # what 80 columns leave for an attack
_MAX_PROBLEMS = 10  # of each run


def print_summary(results: Results, console: Console) -> None:
    _print_table(console, _runs(results))
    grid = attack_grid(results)
    if grid.rows:
        usual = Counter(row.signing for row in grid.rows).most_common(1)[0][0]
        console.print(f"Attacks are under {usual} unless they name a suite.")
        _print_table(console, _attacks(grid, usual))
    for run in results.runs:
        if run.stages:
            console.print(_text(f"Stages of {run.title}, against a quantum attacker:"))
            _print_table(console, _stages(run))
        if run.campaigns:
            console.print(_text(f"Campaigns of {run.title}, by signed reports:"))
            _print_table(console, _campaigns(run))

    for statement in verdict_on(results, grid):
        console.print(Text.assemble((f"{statement.topic}: ", "bold"), printable(statement.text)))
        for finding, loss in statement.losses:
            text = printable(f"{finding.attack.kind} {loss}")
            console.print(_wrapped(text, console.width, "  - ", "    "))
    console.print()
    for run in results.runs:
        problems = run.problems
        if (more := len(problems) - _MAX_PROBLEMS) > 0:
            problems[_MAX_PROBLEMS:] = [f"and {more:,} more, in results.json"]
        for problem in problems:
            line = Text.assemble(("FAILED ", "bold red"), printable(f"{run.title}: {problem}"))
            console.print(line, soft_wrap=True)
    console.print(headline(results))


def _runs(results: Results) -> Table:
    table = _table("Scenario", "Signing", "Vehicles", "Installs", "Result")
    for column in table.columns[1:]:
        column.no_wrap = True
    for run in results.runs:
        table.add_row(
            _text(" ".join(filter(None, (run.scenario, run.matrix_client)))),
            run.signing,
            f"{len(run.vehicles):,}",
            f"{sum(vehicle.installs for vehicle in run.vehicles):,}",
            Text("passed", "green") if run.passed else Text("FAILED", "bold red"),
        )
    return table


def _attacks(grid: Grid, usual_suite: str) -> Table:
    """The controls share a column: at 80 characters, one each would break the codes."""
    table = _table("Attack", "Uptane", "Controls")
    # The longest rejection code, and "signed-package succeeded".
    table.columns[1].width, table.columns[2].width = 21, 24
    for row in grid.rows:
        controls = [f for name in grid.columns if name != UPTANE for f in row.cells.get(name, ())]
        table.add_row(
            _label(row, usual_suite),
            Text("\n").join(_finding(each, "") for each in row.cells.get(UPTANE, ())),
            Text("\n").join(_finding(each, f"{each.column} ") for each in controls),
        )
    return table


def _label(row: GridRow, usual_suite: str) -> Text:
    notes = [
        row.stolen_keys and f"keys: {', '.join(row.stolen_keys)}",
        row.signing != usual_suite and row.signing,
        row.scenario != row.kind and f"in {row.scenario}",
        row.names_line and f"at line {row.line}",
    ]
    lines = [_wrapped(printable(note), _LABEL_WIDTH, "  ", "  ", "dim") for note in notes if note]
    return Text("\n").join([_text(row.kind), *lines])


def _finding(finding: AttackCell, prefix: str) -> Text:
    attack = finding.attack
    colour = _COLOURS.get(attack.outcome, "yellow") if attack.outcome else "yellow"
    notes = [
        attack.rejection,
        finding.names_groups and f"on {listed(finding.groups, 3)}",
        attack.recovered is False and "did not recover",
    ]
    lines = [_text(f"{'  ' if prefix else ''}{note}", "dim") for note in notes if note]
    return Text("\n").join([Text.assemble(prefix, (finding.verdict, colour)), *lines])


def _stages(run: RunResult) -> Table:
    def share(vehicles: list[VehicleAtStage], total: int) -> Text:
        count = Text(f"{len(vehicles):,} of {total:,}", "red" if vehicles else "green")
        groups = _text(listed(each.group for each in vehicles), "dim")
        return Text("\n").join([count, groups]) if vehicles else count

    table = _table("Stage", "Forgeable", "Stranded")
    for stage in run.stages:
        table.add_row(
            Text("\n").join([_text(stage.name), _text(f"  {stage.signing}", "dim")]),
            share([each for each in stage.vehicles if each.forgeable], len(stage.vehicles)),
            share([each for each in stage.vehicles if each.stranded], len(stage.vehicles)),
        )
    return table


def _campaigns(run: RunResult) -> Table:
    table = _table("Campaign", "State", "Vehicles")
    for each in run.campaigns:
        waves = (
            _text(f"wave {number}: {campaigns.in_words(wave.counts)}")
            for number, wave in enumerate(each.waves, start=1)
        )
        pauses = (_text(campaigns.why(pause), "yellow") for pause in each.pauses)
        table.add_row(
            Text("\n").join([_text(each.id), _text(f"  {listed(each.images)}", "dim")]),
            Text("\n").join([_text(campaigns.ending(each)), *pauses]),
            Text("\n").join(waves),
        )
    table.columns[1].max_width = 32
    return table


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _wrapped(text: str, width: int, first: str, rest: str, style: str = "") -> Text:
    """With a hanging indent, and never at a name's hyphen."""
    lines = textwrap.fill(
        text, max(width, 20), initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )
    return Text(lines, style)


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for header in headers:
        table.add_column(header, overflow="fold")
    return table


def _print_table(console: Console, table: Table) -> None:
    console.print(table)
    console.print()
