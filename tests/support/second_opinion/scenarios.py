"""Small random fleets and migrations, as the mappings of a scenario file."""

import random
from contextlib import suppress

from support.second_opinion.program import KEY_NAMES, METADATA, TINY_LIMIT, Program, Refused

ECDSA, HYBRID = "ecdsa-p256", "ecdsa-p256+ml-dsa-44"
_NEW_SUITES = {HYBRID: 10, "ml-dsa-44": 3, "ecdsa-p256+falcon-512": 2}
_ALGORITHMS = {None: 14, ECDSA: 4, HYBRID: 3, "ml-dsa-44": 1}
_ENCRYPTION = {None: 10, "x25519": 2, "ml-kem-768": 1, "ml-kem-1024": 1, "ml-kem-768+x25519": 1}
_LIMITS = {None: 36, "1 MiB": 2, TINY_LIMIT: 1}
_DIRECTOR = [f"director/{role}" for role in METADATA]
_IMAGE = [f"image/{role}" for role in METADATA]
# Chance alone would seldom leave all the keys of one route classical, and no others.
_ROUTES = [
    ["director/targets", "image/package"],
    [*_DIRECTOR, *_IMAGE],
    [*_DIRECTOR, *_IMAGE, "image/package"],
    [*_DIRECTOR, "image/timestamp", "image/snapshot", "image/package"],
    [*_DIRECTOR, "image/timestamp", "image/snapshot", "image/package", "supplier/acme"],
    [*_DIRECTOR, "image/root"],
    ["director/root", *_IMAGE, "image/package"],
    ["director/root", "image/package"],
]


def draw_scenario(seed):
    return _Draw(seed).scenario


class _Draw:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.hardware = ["gateway", "brake", "door"][: self.pick({1: 1, 2: 6, 3: 3})]
        groups = ["sedan", "van", "truck"][: self.pick({1: 5, 2: 4, 3: 1})]
        self.scenario = {"name": f"seed-{seed}", "signing": self.pick({ECDSA: 5, HYBRID: 1})}
        self.scenario["images"] = images = self.images()
        if any("supplier" in image for image in images.values()):
            self.scenario["suppliers"] = {"acme": {"signing": self.pick({ECDSA: 3, HYBRID: 1})}}
        self.scenario["fleet"] = [self.group(name, name == groups[0]) for name in groups]
        self.scenario["steps"] = []
        self.program = Program(self.scenario)  # to leave out the steps that would be refused
        self.keys = [*KEY_NAMES, "identity", *["supplier/acme"] * ("suppliers" in self.scenario)]
        self.unreleased = self.releases()
        self.migrate()

    def pick(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def chance(self, share):
        return self.random.random() < share

    def images(self):
        images = {}
        for hardware in self.hardware:
            common = {"hardware": hardware, "size": "4 KiB"}
            common |= {"supplier": "acme"} if self.chance(0.3) else {}
            images[f"{hardware}-1"] = common | {"release": 1}
            if self.chance(0.7):
                images[f"{hardware}-2"] = update = common | {"release": 2}
                if self.chance(0.4):
                    update["encrypted"] = True
                if self.chance(0.15):
                    update["adds_algorithms"] = ["ml-dsa-44", "falcon-512"]
                if hardware != "gateway" and "gateway-2" in images and self.chance(0.3):
                    update["requires"] = {"gateway": 2}
        return images

    def releases(self):
        """Together or one by one, and the gateway's first, since the others may require it."""
        updates = [name for name in self.scenario["images"] if name.endswith("-2")]
        return [updates] if updates and self.chance(0.4) else [[name] for name in updates]

    def group(self, name, has_all):
        fitted = [each for each in self.hardware[1:] if has_all or self.chance(0.7)]
        primary = self.ecu("gateway") | {"primary": True}
        return {"name": name, "ecus": [primary, *map(self.ecu, fitted)]}

    def ecu(self, hardware):
        is_secondary = hardware != "gateway"
        algorithms = self.pick(_ALGORITHMS) if is_secondary or self.chance(0.5) else None
        fields = {
            "hardware": hardware,
            "runs": f"{hardware}-1" if self.chance(0.6) else None,
            "verification": "partial" if is_secondary and self.chance(0.35) else None,
            "algorithms": algorithms and algorithms.split("+"),
            "encryption": self.pick(_ENCRYPTION),
            "metadata_limit": self.pick(_LIMITS),
        }
        return {name: value for name, value in fields.items() if value}

    def migrate(self):
        self.happen(self.pick({0: 2, 1: 2, 2: 1}))
        left = self.left_classical()
        if self.scenario["signing"] == ECDSA:
            self.rotate([name for name in self.keys if name not in left], self.pick(_NEW_SUITES))
        else:
            self.rotate(left, ECDSA)  # a step back, which the attacker lets through
        self.settle("First")
        if self.chance(0.5):
            keys = left if self.chance(0.4) else self.random.sample(self.keys, 3)
            self.rotate(keys, self.pick(_NEW_SUITES | {ECDSA: 1, "ed25519": 1}))
            self.settle("Second")
        for images in self.unreleased:
            self.add({"release": images})

    def left_classical(self):
        left = self.random.sample(self.keys, self.pick({0: 4, 1: 4, 2: 2, 5: 1}))
        left += self.random.choice(_ROUTES) if self.chance(0.4) else []
        return [name for name in self.keys if name in left]

    def settle(self, stage):
        if self.chance(0.8):
            self.wait()
        self.happen(self.pick({0: 3, 1: 3, 2: 2, 3: 1}))
        self.add({"stage": stage})

    def happen(self, count):
        for _ in range(count):
            name, vehicle = self.random.choice(list(self.program.vehicles.items()))
            match self.pick({"release": 4, "park": 3, "swap": 3, "revoke": 1, "enrol": 1}):
                case "release" if self.unreleased:
                    self.add({"release": self.unreleased.pop(0)})
                    self.wait()
                case "park":
                    self.add({"unpark" if vehicle.is_parked else "park": name})
                case "swap":
                    part = self.ecu(self.random.choice(list(vehicle.ecus)))
                    self.add({"swap": part, "vehicles": [name]})
                case "revoke":
                    self.add({"revoke": "classical"})
                case "enrol":
                    self.add({"enrol": "again", "vehicles": [name]})

    def rotate(self, keys, suite):
        if keys:
            self.add({"rotate": {"keys": list(keys), "to": suite, "strand": True}})

    def wait(self):
        # An ECU that was enrolled again takes a poll to notice that its decryption key is wanted.
        was_enrolled = any("enrol" in step for step in self.scenario["steps"])
        self.add({"wait": "2 days" if was_enrolled else "1 day"})

    def add(self, step):
        with suppress(Refused):
            if "stage" not in step:
                self.program.take(step)
            self.scenario["steps"].append(step)
