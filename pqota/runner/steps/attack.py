"""Set the attacker on vehicles, in place of any earlier attack."""

from collections.abc import Sequence
from functools import partial

from attacker.api import AttackOrder
from attacker.registry import attack_named
from ota_core.keys.pairs import ExportableKey
from ota_core.uptane.layout import KeyRole
from pqota.fleet.vehicles import Vehicle, groups, ids
from pqota.judge.attacks import Attempt
from pqota.runner.context import Run
from pqota.scenario.model.key_sets import CLASSICAL, holders_named
from pqota.scenario.model.steps import STOP, AttackSpec


def take(run: Run, attack: AttackSpec, vehicles: Sequence[Vehicle]) -> None:
    attack_id = f"step-{run.index + 1}"
    run.log("attack", id=attack_id, kind=attack.kind, groups=groups(vehicles))
    run.simulation.stop_attacks(vehicles)
    if attack.kind == STOP:
        return
    kind, scenario = attack_named(attack.kind), run.scenario
    if payload := attack.image if kind.image == "payload" else None:
        for attacker in run.simulation.attackers.values():
            attacker.store_payload(run.program.id, run.firmware.chunks(payload))
    described, stolen = _steal(run, attack)
    x25519_keys: dict[str, list[str]] = {}
    if (listens := kind.keys == "x25519") and run.quantum_has_arrived:
        described, x25519_keys = ["every X25519 key"], run.fleet.x25519_keys()
    new_attempt = partial(Attempt, attack_id, attack.kind, run.line, run.signing, described)
    for group in scenario.fleet:
        victims = [vehicle for vehicle in vehicles if vehicle.group is group]
        if victims and (hardware := scenario.hardware_under_attack(run.index, group)):
            image = None if payload else attack.image
            if listens and not image:  # or it would open an older one, if this is not sent yet
                sent = scenario.images_sent(run.index, group)
                image = [name for name in sent if scenario.images[name].hardware == hardware][-1]
            order = AttackOrder(
                kind=attack.kind,
                vehicles=ids(victims),
                hardware=hardware,
                image=image,
                payload=run.firmware.images[payload].sha256 if payload else None,
                stolen_keys=[key.to_pem() for key in stolen],
                x25519_keys=x25519_keys,
            )
            run.simulation.mount(new_attempt, order)


def _steal(run: Run, attack: AttackSpec) -> tuple[list[str], list[ExportableKey]]:
    """The attacker is given these keys and no others."""
    if attack_named(attack.kind).keys == "classical" or attack.keys == [CLASSICAL]:
        run.compromised.update(KeyRole, run.program.keys.with_classical_keys())
        return ["every classical key"], run.program.keys.classical()
    roles = holders_named(attack.keys or ())
    run.compromised.update(roles)
    described = [f"{each} (retired)" if attack.retired else each for each in attack.keys or ()]
    return described, run.program.keys.stolen(roles, retired=attack.retired)
