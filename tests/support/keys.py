"""Keys made once for all tests."""

import functools

from ota_core.crypto.algorithms import Suite, algorithm_named
from ota_core.keys.public_test_keys import simulation_key

_made_once = functools.cache(simulation_key)


def key(algorithm, holder=0):
    return _made_once(algorithm_named(algorithm), holder)


def suite_keys(suite, holder=0):
    return [key(algorithm.name, holder) for algorithm in Suite.parse(suite).algorithms]
