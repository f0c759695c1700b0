"""The ways in which a stage tries an ECU."""

from dataclasses import replace

from ota_core.uptane.layout import Repository
from pqota.judge.probes import AttackRoute
from pqota.results.stages import FindingKind

ALREADY_FORGED = AttackRoute("An earlier attack of this run", FindingKind.FORGEABLE, "")
FORGE = AttackRoute("Its own image, from the network", FindingKind.FORGEABLE, "malicious-image")
FORGE_INSIDE = AttackRoute(
    "Its own image, from the Primary",
    FindingKind.FORGEABLE_FROM_PRIMARY,
    "malicious-image",
    from_primary=True,
)
RAISE_DIRECTOR = AttackRoute("A raised Director version", FindingKind.DISRUPTABLE, "fast-forward")
LOCK_OUTS = (
    RAISE_DIRECTOR,
    AttackRoute("A false time", FindingKind.DISRUPTABLE, "time-spoof"),
    replace(RAISE_DIRECTOR, title="A raised Image version", repository=Repository.IMAGE),
)
LOCK_OUTS_INSIDE = tuple(
    replace(each, title=f"{each.title}, from the Primary", from_primary=True) for each in LOCK_OUTS
)
PICK = AttackRoute("A genuine image of its choice", FindingKind.DISRUPTABLE, "pick-image")
IMPERSONATE = AttackRoute("A false report", FindingKind.IMPERSONABLE, "impersonate")
IMPERSONATE_LATER = replace(
    IMPERSONATE,
    title="A false report, after the next poll",
    downgrade="The latest rotation has it go back to a classical identity at its next poll.",
)
IMPERSONATE_DOWNGRADED = replace(
    IMPERSONATE,
    title="A false report, after a forged Root",
    downgrade="An attacker can forge a Director Root that has it go back to a classical identity.",
    forges_root=True,
)
RECORD = AttackRoute("A recording, and every X25519 key", FindingKind.READABLE, "eavesdrop")
ANNOUNCE = AttackRoute(
    "Its own decryption key, in a false report", FindingKind.READABLE, "eavesdrop"
)
RELEASE = AttackRoute("A release like the scenario's own", FindingKind.STRANDED, "")
