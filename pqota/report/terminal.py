"""The summary that ends a run. Users' text goes in as `Text`, so it is never read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ota_core.fields import printable
from pqota.report.grid import attack_grid, verdict
from pqota.results import AttackResult, Outcome, Results

_COLOURS = {Outcome.BLOCKED: "green", Outcome.SUCCEEDED: "red"}


def print_summary(results: Results, console: Console) -> None:
    runs = _table("Scenario", "Signing", "Vehicles", "Installs", "Result")
    for run in results.runs:
        runs.add_row(
            Text(" ".join(filter(None, (run.scenario, run.matrix_client)))),
            run.signing,
            f"{len(run.vehicles):,}",
            f"{sum(vehicle.installs for vehicle in run.vehicles):,}",
            Text("passed", "green") if run.passed else Text("FAILED", "bold red"),
        )
    console.print(runs)

    grid = attack_grid(results)
    if grid.rows:
        attacks = _table("Attack", *grid.clients)
        for row in grid.rows:
            cells = (Text("\n").join(map(_cell, row.cells.get(name, []))) for name in grid.clients)
            attacks.add_row(Text.assemble(row.kind, "\n", (row.signing, "dim")), *cells)
        console.print(attacks)

    for run in results.runs:
        for problem in run.problems:
            line = Text.assemble(("FAILED ", "bold red"), printable(f"{run.title}: {problem}"))
            console.print(line, soft_wrap=True)
    console.print(f"{sum(run.passed for run in results.runs)} of {len(results.runs)} runs passed.")


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    return table


def _cell(attack: AttackResult) -> Text:
    colour = _COLOURS.get(attack.outcome, "yellow") if attack.outcome else "yellow"
    cell = Text.assemble((verdict(attack), colour))
    return cell.append(f"\n{attack.rejection}", "dim") if attack.rejection else cell
