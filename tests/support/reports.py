"""Results built by hand, and what the page and the terminal make of them."""

import io
from datetime import UTC, datetime
from html.parser import HTMLParser

from rich.console import Console

from pqota.report.grid import attack_grid
from pqota.report.page import render_page
from pqota.report.terminal import print_summary
from pqota.report.verdict.whole import verdict_on
from pqota.results.models import AttackResult, Event, Results, RunResult
from pqota.results.stages import StageResult, VehicleAtStage

HYBRID = "ecdsa-p256+ml-dsa-65"
HARDWARE = ("gateway", "brake")


class Page(HTMLParser):
    def __init__(self, results):
        super().__init__()
        self.elements, self.text, self.source = [], "", render_page(results).decode()
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def part(self, name, tag):
        """The markup of the element with that id."""
        return self.source.partition(f'id="{name}"')[2].partition(f"</{tag}>")[0]


def verdict(results):
    return verdict_on(results, attack_grid(results))


def said(results):
    return {each.topic: each for each in verdict(results).statements}


def terminal(results):
    console = Console(width=80, file=io.StringIO(), highlight=False, markup=False)
    print_summary(results, console)
    return console.file.getvalue()


def results_of(*runs):
    return Results(
        pqota="1.0",
        native_backend="portable",
        deployment="embedded",
        finished=datetime.now(UTC),
        host="a host",
        tools={"liboqs": "0.13.0"},
        runs=runs,
    )


def car(name, gateway=(), brake=(), like=None, unprobed=None, group=None):
    """`gateway` and `brake` are the kinds of finding that each has."""
    ecus = [
        {
            "id": f"{name}/{hardware}",
            "hardware": hardware,
            "primary": hardware == "gateway",
            "probed_as": f"{like or name}/{hardware}",
            "findings": [
                {"kind": k, "cause": f"Why {hardware} is {k}.", "remedy": f"Mend {hardware}."}
                for k in kinds
            ],
        }
        for hardware, kinds in zip(HARDWARE, (gateway, brake), strict=True)
    ]
    return VehicleAtStage(
        id=name,
        group=group or name.rpartition("-")[0],
        safe=not (gateway or brake or unprobed),
        forgeable="forgeable" in (*gateway, *brake),
        forgeable_reason="",
        stranded="stranded" in (*gateway, *brake),
        stranded_reason=None,
        ecus=ecus,
        probed_as=like or name,
        unprobed=unprobed,
    )


def stage(name, *vehicles, **fields):
    probes = [
        {
            "ecu": ecu.id,
            "kind": "forgeable",
            "route": "from the network",
            "found": ecu.has("forgeable"),
            "method": "It signed an image.",
            "seen": f"{ecu.id} {'installed' if ecu.findings else 'refused'} it at {name}.",
        }
        for vehicle in vehicles
        for ecu in vehicle.ecus
        if ecu.probed_as == ecu.id
    ]
    plain = {"seconds": 0, "signing": HYBRID, "quantum_attacker": True, "probes": probes}
    return StageResult(name=name, vehicles=vehicles, **plain | fields)


def attack(outcome, vehicle="car-1", **fields):
    unset = ("goal", "method", "rejection", "detail", "operator_told", "recovered", "problem")
    plain = dict.fromkeys(unset) | {
        "kind": "stolen-keys",
        "id": "attack-1",
        "client": "uptane",
        "director": "strict",
        "signing": HYBRID,
        "hardware": "brake",
        "stolen_keys": ["root"],
        "goal_sha256": "ab" * 32,
        "goal_release": 9,
        "sent": [],
        "line": 7,
    }
    return AttackResult(outcome=outcome, delivered=True, vehicles=[vehicle], **plain | fields)


def run_of(*stages, scenario="move", then=(), **fields):
    """Its vehicles are the first stage's. The events of `then` follow the last stage."""
    unset = dict.fromkeys(("sha256", "release", "algorithms", "identity", "reported_sha256"))
    vehicles = [
        {
            "id": vehicle.id,
            "group": vehicle.group,
            "client": "uptane",
            "polls": 1,
            "installs": 0,
            "rejections": [],
            "ecus": [
                unset
                | {"id": f"{vehicle.id}/{h}", "hardware": h, "image": "a", "image_before": "a"}
                for h in HARDWARE
            ],
            "traffic": {},
            "link": {"name": "lte", "seconds": 1},
        }
        for vehicle in (stages[0].vehicles if stages else [car("car-1")])
    ]
    events = [*(("stage", {"name": each.name}) for each in stages), *then]
    plain = {
        name: [] for name in ("images", "attacks", "keys", "rotations", "expectations", "costs")
    }
    return RunResult(
        scenario=scenario,
        description="",
        file=f"{scenario}.yaml",
        signing=HYBRID,
        digest="sha512",
        matrix_client=None,
        seed=0,
        public_test_keys=False,
        simulated_seconds=0,
        vehicles=vehicles,
        stages=stages,
        events=[Event(0, *each) for each in events],
        **plain | fields,
    )
