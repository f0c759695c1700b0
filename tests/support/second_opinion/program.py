"""Who holds which keys and Roots after a scenario's steps, when nobody attacks."""

from collections import defaultdict
from dataclasses import dataclass, field

CLASSICAL = {"ecdsa-p256", "ed25519"}
POST_QUANTUM = {"ml-dsa-44", "falcon-512"}
METADATA = ["timestamp", "snapshot", "targets"]
ROLES = {"director": ["root", *METADATA, "time"], "image": ["root", *METADATA, "package"]}
KEY_NAMES = [f"{repository}/{role}" for repository, roles in ROLES.items() for role in roles]
TINY_LIMIT = "100 B"  # no signed file fits; any other limit must leave room for all


class Refused(Exception):
    """The program would not take this step."""


class Keys:
    """One role's keys, equal only to themselves."""

    def __init__(self, suite):
        self.algorithms = set(suite.split("+"))
        self.are_classical = self.algorithms <= CLASSICAL


@dataclass
class Delegations:
    """What Image Targets says of suppliers, until it or one of them has new keys."""

    signer: Keys
    suppliers: dict


class Ecu:
    def __init__(self, spec, program):
        self.hardware = spec["hardware"]
        self.is_partial = spec.get("verification") == "partial"
        self.has_room = spec.get("metadata_limit") != TINY_LIMIT
        self.algorithms = set(spec.get("algorithms", CLASSICAL | POST_QUANTUM))
        self.encryption = spec.get("encryption")
        self.runs = program.images.get(spec.get("runs"))
        self.held = {name: len(chain) - 1 for name, chain in program.roots.items()}
        self.delegations_seen = None  # an index; it takes no Image Targets older than that
        # Whether each identity is classical alone: the Director's first, and the ECU's own last.
        self.identities = [self.identity_is_classical(program.keys("director/root"))]

    @property
    def uses_x25519_alone(self):
        return self.encryption == "x25519" if self.encryption else self.algorithms <= CLASSICAL

    def enforced(self, keys):
        families = [family for family in (CLASSICAL, POST_QUANTUM) if family & self.algorithms]
        return keys.algorithms & set().union(*families)

    def verifies(self, *all_keys):
        needed = [self.enforced(keys) for keys in all_keys]
        return self.has_room and all(each and each <= self.algorithms for each in needed)

    def identity_is_classical(self, wanted):
        return (self.enforced(wanted) or self.algorithms) <= CLASSICAL

    def reachable(self, chain, repository):
        """The Root that it holds, and each later one to which it can follow."""
        last = self.held[repository]
        while last + 1 < len(chain) and self.verifies(chain[last]["root"], chain[last + 1]["root"]):
            last += 1
        return range(self.held[repository], last + 1)


@dataclass
class Vehicle:
    ecus: dict  # by hardware
    primary_hardware: str
    is_parked: bool = False
    assigned: dict = field(default_factory=dict)  # by hardware: the release's number, and an image
    reported: dict = field(default_factory=dict)  # by hardware: what the Director thinks it runs
    announced: dict = field(default_factory=dict)  # by hardware: is its key X25519 alone?

    @property
    def primary(self):
        return self.ecus[self.primary_hardware]

    @property
    def secondaries(self):
        return [ecu for ecu in self.ecus.values() if ecu is not self.primary]


class Program:
    def __init__(self, scenario):
        suite = scenario["signing"]
        self.images = {name: {"name": name, **each} for name, each in scenario["images"].items()}
        self.roots = {name: [{role: Keys(suite) for role in ROLES[name]}] for name in ROLES}
        suppliers = scenario.get("suppliers", {})
        suppliers = {name: Keys(each["signing"]) for name, each in suppliers.items()}
        self.delegations = [Delegations(self.keys("image/targets"), suppliers)]
        self.identity_policy = None
        self.has_revoked = False
        self.releases = 0
        self.sent_under_x25519 = set()  # hardware
        self.vehicles = {group["name"]: self._build(group["ecus"]) for group in scenario["fleet"]}
        for vehicle in self.vehicles.values():
            self.poll(vehicle)

    def keys(self, name):
        repository, role = name.split("/")
        if repository == "supplier":
            return self.delegations[-1].suppliers[role]
        return self.roots[repository][-1][role]

    def believes(self, ecu):
        return not (self.has_revoked and any(ecu.identities))

    def take(self, step):
        chosen = [self.vehicles[name] for name in step.get("vehicles", self.vehicles)]
        match step:
            case {"rotate": {"keys": names, "to": suite}}:
                self._rotate(names, suite)
            case {"revoke": _}:
                self.has_revoked = True
            case {"park": name}:
                self.vehicles[name].is_parked = True
            case {"unpark": name}:
                self.vehicles[name].is_parked = False
            case {"release": names}:
                self.release([self.images[name] for name in names], chosen)
            case {"swap": spec}:
                (vehicle,) = chosen
                self._admit([part := Ecu(spec, self)])
                vehicle.ecus[part.hardware] = part
                vehicle.announced.pop(part.hardware, None)
            case {"enrol": _}:
                self._admit([ecu for vehicle in chosen for ecu in vehicle.ecus.values()])
            case {"wait": days}:
                for vehicle in chosen * int(days.split()[0]):
                    if not vehicle.is_parked:
                        self.poll(vehicle)
            case _:
                raise NotImplementedError(step)

    def release(self, images, vehicles):
        self.releases += 1
        for vehicle in vehicles:
            for image in images:
                if image["hardware"] in vehicle.ecus:
                    vehicle.assigned[image["hardware"]] = (self.releases, image)

    def poll(self, vehicle):
        primary = vehicle.primary
        is_in_step = self._synchronise(primary)
        in_step = [ecu for ecu in vehicle.secondaries if is_in_step and self._synchronise(ecu)]
        if self._report(vehicle) and is_in_step and self._verifies_metadata(primary, "director"):
            self._update(vehicle, [primary, *in_step])
            self._report(vehicle)

    def _build(self, specs):
        ecus = {spec["hardware"]: Ecu(spec, self) for spec in specs}
        vehicle = Vehicle(ecus, next(spec["hardware"] for spec in specs if spec.get("primary")))
        vehicle.assigned = {name: (0, ecu.runs) for name, ecu in ecus.items() if ecu.runs}
        return vehicle

    def _rotate(self, names, suite):
        if "identity" in names:
            if self.has_revoked and Keys(suite).are_classical:
                raise Refused
            self.identity_policy = Keys(suite)
        suppliers = self.delegations[-1].suppliers
        suppliers = suppliers | {n: Keys(suite) for n in suppliers if f"supplier/{n}" in names}
        self.delegations.append(Delegations(self.keys("image/targets"), suppliers))
        for name, chain in self.roots.items():
            fresh = {role: Keys(suite) for role in ROLES[name] if f"{name}/{role}" in names}
            if fresh or (name == "director" and "identity" in names):
                chain.append(chain[-1] | fresh)
        self.delegations.append(Delegations(self.keys("image/targets"), suppliers))

    def _admit(self, ecus):
        if self.has_revoked and any(ecu.identities[-1] for ecu in ecus):
            raise Refused
        for ecu in ecus:
            del ecu.identities[:-1]

    def _synchronise(self, ecu):
        ecu.held = {name: ecu.reachable(chain, name)[-1] for name, chain in self.roots.items()}
        if any(ecu.held[name] + 1 < len(chain) for name, chain in self.roots.items()):
            return False
        if self.identity_policy and ecu.enforced(self.identity_policy):
            ecu.identities.append(ecu.identity_is_classical(self.identity_policy))
        return ecu.verifies(self.keys("director/time"))

    def _report(self, vehicle):
        """Even a cycle that fails ends with a manifest. Return whether the Director took it."""
        believed = list(filter(self.believes, vehicle.ecus.values()))
        if vehicle.primary not in believed:
            return False
        for ecu in believed:
            del ecu.identities[:-1]
            vehicle.reported[ecu.hardware] = ecu.runs
            vehicle.announced[ecu.hardware] = ecu.uses_x25519_alone
        for hardware, (_, image) in self._directed(vehicle).items():
            if image.get("encrypted") and vehicle.announced.get(hardware):
                self.sent_under_x25519.add(hardware)
        return True

    def _directed(self, vehicle):
        """A release whose requirements would not be met is held back, as a whole."""
        directed = dict(vehicle.assigned)
        changes = {h: each for h, each in directed.items() if each[1] != vehicle.reported.get(h)}
        for number, members in _by_release(changes).items():
            after = vehicle.reported | members
            if any(
                not after.get(hardware) or after[hardware]["release"] < lowest
                for image in members.values()
                for hardware, lowest in image.get("requires", {}).items()
            ):
                directed |= {
                    hardware: (number, vehicle.reported.get(hardware)) for hardware in members
                }
        return {hardware: each for hardware, each in directed.items() if each[1]}

    def _update(self, vehicle, in_step):
        directed, primary = self._directed(vehicle), vehicle.primary
        pending = {h: each for h, each in directed.items() if each[1] != vehicle.ecus[h].runs}
        seen = primary.delegations_seen
        lacks_targets = seen is None or self.delegations[seen].signer != self.keys("image/targets")
        images = [image for _, image in directed.values()]
        if not ((pending or lacks_targets) and self._looks_up(primary, images)):
            return
        for members in _by_release(pending).values():
            ecus = {vehicle.ecus[hardware]: image for hardware, image in members.items()}
            if (
                all(ecu in in_step for ecu in ecus)
                and all(self._evaluates(vehicle, ecu, image) for ecu, image in ecus.items())
                and all(ecu.verifies(self.keys("image/package")) for ecu in ecus)
            ):
                for ecu, image in ecus.items():
                    ecu.runs = image
                    ecu.algorithms |= set(image.get("adds_algorithms", ()))

    def _evaluates(self, vehicle, ecu, image):
        if image.get("encrypted") and ecu.hardware not in vehicle.announced:
            return False
        if ecu.is_partial:
            return ecu.verifies(self.keys("director/targets"))
        return self._verifies_metadata(ecu, "director") and self._looks_up(ecu, [image])

    def _looks_up(self, ecu, images):
        if not self._verifies_metadata(ecu, "image"):
            return False
        ecu.delegations_seen = len(self.delegations) - 1
        suppliers = {image["supplier"] for image in images if "supplier" in image}
        return ecu.verifies(*(self.keys(f"supplier/{name}") for name in suppliers))

    def _verifies_metadata(self, ecu, repository):
        return ecu.verifies(*(self.keys(f"{repository}/{role}") for role in METADATA))


def _by_release(assigned):
    releases = defaultdict(dict)
    for hardware, (number, image) in assigned.items():
        releases[number][hardware] = image
    return releases
