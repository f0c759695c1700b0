"""Attacks against clients: the table that the terminal and the HTML report both show."""

from dataclasses import dataclass, field

from pqota.results import AttackResult, Results
from vehicle_client.simulation.api import ClientKind


@dataclass
class GridRow:
    kind: str
    scenario: str
    signing: str
    cells: dict[str, list[AttackResult]] = field(default_factory=dict)  # by client


@dataclass(frozen=True)
class Grid:
    clients: list[str]
    rows: list[GridRow]


def attack_grid(results: Results) -> Grid:
    rows: dict[object, GridRow] = {}
    for run in results.runs:
        for attack in run.attacks:
            blank = GridRow(attack.kind, run.scenario, run.signing)
            row = rows.setdefault((run.file, run.signing, attack.line), blank)
            row.cells.setdefault(attack.client, []).append(attack)
    attacked = {client for row in rows.values() for client in row.cells}
    weakest_first = [client.value for client in reversed(ClientKind) if client in attacked]
    return Grid(weakest_first, list(rows.values()))


def verdict(attack: AttackResult) -> str:
    return attack.outcome or ("no verdict" if attack.delivered else "not delivered")
