"""What the best attacker with every classical private key could do to each ECU."""

import copy
from dataclasses import dataclass
from itertools import product

from support.second_opinion.program import CLASSICAL, KEY_NAMES, METADATA, ROLES, Ecu, Program


@dataclass(frozen=True)
class Prediction:
    findings: dict  # by ECU id: a set of kinds
    classical_roles: set  # each by its full name

    @property
    def safe_vehicles(self):
        vehicles = {ecu: ecu.split("/")[0] for ecu in self.findings}
        return set(vehicles.values()) - {vehicles[ecu] for ecu in vehicles if self.findings[ecu]}


def predict(scenario):
    """By stage. Each group is one vehicle, which has no hardware twice."""
    program, stages = Program(scenario), {}
    for step in scenario["steps"]:
        if "stage" in step:
            stages[step["stage"]] = Prediction(_findings(program, scenario), _classical(program))
        else:
            program.take(step)
    return stages


@dataclass(frozen=True)
class Stop:
    """A Root at which the attacker keeps an ECU, by withholding the later ones."""

    program: Program
    ecu: Ecu
    repository: str
    index: int
    is_forked: bool  # the attacker has added a Root of its own, and so holds every role

    def keys(self, role):
        return self.program.roots[self.repository][self.index][role]

    def forges(self, *roles):
        return self.is_forked or all(_is_fooled(self.ecu, self.keys(role)) for role in roles)

    def passes(self, *roles):
        """Whether the ECU takes these roles' files of today, forged or genuine."""
        today = self.program.roots[self.repository][-1]
        return all(
            self.forges(role) or (self.keys(role) is today[role] and self.ecu.verifies(today[role]))
            for role in roles
        )


def _is_fooled(ecu, keys):
    return ecu.verifies(keys) and ecu.enforced(keys) <= CLASSICAL


def _stops(program, ecu, repository):
    for index in ecu.reachable(program.roots[repository], repository):
        yield (stop := Stop(program, ecu, repository, index, is_forked=False))
        if stop.forges("root"):
            yield Stop(program, ecu, repository, index, is_forked=True)


def _positions(program, ecu):
    """Pairs of stops. An honest Primary goes no further without the time; a Secondary does."""
    is_primary = any(ecu is vehicle.primary for vehicle in program.vehicles.values())
    for director, image in product(*(list(_stops(program, ecu, name)) for name in ROLES)):
        if director.passes("time") or not is_primary:
            yield director, image


def _follows(stop, primary):
    """Whether a Secondary may be at `stop`, when an honest Primary has passed its Roots on."""
    held = stop.ecu.held[stop.repository]
    if held > primary.index:
        return stop.index == held and (primary.is_forked or not stop.is_forked)
    return (stop.index, stop.is_forked) == (primary.index, primary.is_forked)


def _believes_listing(director, image, hardware):
    """Of the attacker's own image. Each file pins the next by its hash, so all must be forged."""
    ecu, program = image.ecu, image.program
    if ecu.is_partial:
        return director.forges("targets")
    if not (director.forges(*METADATA) and image.forges("timestamp", "snapshot")):
        return False
    suppliers = {
        each["supplier"]
        for each in program.images.values()
        if each["hardware"] == hardware and "supplier" in each
    }
    return image.forges("targets") or any(
        each.signer is image.keys("targets")
        and ecu.verifies(each.signer)
        and _is_fooled(ecu, each.suppliers[supplier])
        for each in program.delegations[ecu.delegations_seen or 0 :]
        for supplier in suppliers
    )


def _installs(director, image):
    return _believes_listing(director, image, image.ecu.hardware) and image.forges("package")


def _is_forged_directly(program, ecu):
    return any(_installs(*position) for position in _positions(program, ecu))


def _is_forged_through(program, primary, ecu):
    """An honest Primary checks a Secondary's metadata, but not its package."""
    return any(
        _believes_listing(*outer, ecu.hardware)
        and all(map(_follows, inner, outer))
        and inner[0].passes("time")
        and _installs(*inner)
        for outer, inner in product(_positions(program, primary), _positions(program, ecu))
    )


def _is_locked_out(program, primary, ecu):
    if any(stop.is_forked for name in ROLES for stop in _stops(program, ecu, name)):
        return True
    for director, image in _positions(program, ecu):
        if director.forges("time") or director.forges("targets" if ecu.is_partial else "timestamp"):
            return True
        # The Image repository is read for a release, and a disowned vehicle is directed none.
        takes_release = program.believes(primary) and director.passes(*METADATA)
        if takes_release and not ecu.is_partial and image.forges("timestamp"):
            return True
    return False


def _attacks(program, name, ecu):
    primary, found = program.vehicles[name].primary, set()
    if _is_forged_directly(program, ecu):
        is_exposed = _is_forged_directly(program, primary)
        is_exposed = is_exposed or _is_forged_through(program, primary, ecu)
        found.add("forgeable" if is_exposed else "forgeable-from-primary")
    from_network, from_bus = (_is_locked_out(program, primary, each) for each in (primary, ecu))
    if (from_network and "forgeable" not in found) or (from_bus and not found):
        found.add("disruptable")
    # A Director Root says which identities to make, so the attacker's own asks for classical ones.
    is_downgraded = any(stop.is_forked for stop in _stops(program, ecu, "director"))
    is_classical = ecu.identities[0] or _later(program, name, ecu).identities[0]
    if (is_classical or is_downgraded) and not program.has_revoked:
        found.add("impersonable")
    return found


def _later(program, name, ecu):
    """The attacker can wait for a poll, which may bring a weaker identity."""
    program = copy.deepcopy(program)
    program.poll(vehicle := program.vehicles[name])
    return vehicle.ecus[ecu.hardware]


def _rehearse_releases(program, scenario):
    """Return the stranded ECUs, and the hardware whose images were wrapped with X25519 alone."""
    program, stranded = copy.deepcopy(program), set()
    for name, vehicle in program.vehicles.items():
        releases = [
            [program.images[image] for image in step["release"]]
            for step in scenario["steps"]
            if "release" in step and name in step.get("vehicles", [name])
        ]
        served = {image["hardware"] for images in releases for image in images}
        releases += [[{"hardware": each, "release": 0}] for each in vehicle.ecus.keys() - served]
        for number, images in enumerate(releases, start=1):
            fresh = [image | {"release": 100 * number} for image in images]
            program.release(fresh, [vehicle])
            program.poll(vehicle)
            program.poll(vehicle)
            for image in fresh:
                if (ecu := vehicle.ecus.get(image["hardware"])) and ecu.runs != image:
                    stranded.add((name, ecu.hardware))
    return stranded, program.sent_under_x25519


def _findings(program, scenario):
    found = {
        (name, hardware): _attacks(program, name, ecu)
        for name, vehicle in program.vehicles.items()
        for hardware, ecu in vehicle.ecus.items()
    }
    stranded, opened = _rehearse_releases(program, scenario)
    opened |= {hardware for (_, hardware), kinds in found.items() if kinds - {"disruptable"}}
    secret = {each["hardware"] for each in program.images.values() if each.get("encrypted")}
    for (name, hardware), kinds in found.items():
        kinds |= {"readable"} if hardware in secret & opened else set()
        kinds |= {"stranded"} if (name, hardware) in stranded else set()
    return {f"{name}-1/{hardware}": kinds for (name, hardware), kinds in found.items()}


def _classical(program):
    names = [*KEY_NAMES, *(f"supplier/{name}" for name in program.delegations[-1].suppliers)]
    roles = {name for name in names if program.keys(name).are_classical}
    ecus = [ecu for vehicle in program.vehicles.values() for ecu in vehicle.ecus.values()]
    return roles | ({"identity"} if any(ecu.identities[-1] for ecu in ecus) else set())
