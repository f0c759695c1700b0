"""The attacks: each module here defines one, and is found by being here."""

import functools
import importlib
import pkgutil

from attacker.attack import Attack


@functools.cache
def known_attacks() -> dict[str, type[Attack]]:
    found = {}
    for info in pkgutil.iter_modules(__path__, prefix=f"{__name__}."):
        for value in vars(importlib.import_module(info.name)).values():
            if isinstance(value, type) and issubclass(value, Attack) and "kind" in vars(value):
                found[value.kind] = value
    return found
