from contextlib import closing

import pytest

from ota_service.server.settings import Settings
from pqota.stack.services import SERVICE_NAMES, Stack
from support.cloud import TOKEN, running_cloud
from support.command import pqota


def naming(url, prefix=""):
    return {
        f"PQOTA_{prefix}{name.upper()}_{setting}": value
        for name in SERVICE_NAMES
        for setting, value in (("URL", url), ("TOKEN", TOKEN))
    }


@pytest.mark.parametrize(("has_second", "port"), [(False, 1), (True, 2)])
def test_scenarios_go_to_the_simulations_stack_if_one_is_named_apart(has_second, port):
    second = naming("http://127.0.0.1:2", "SIMULATION_") if has_second else {}
    with closing(Stack.from_settings(Settings(naming("http://127.0.0.1:1") | second))) as stack:
        assert {client.url for client in stack} == {f"http://127.0.0.1:{port}"}


def test_a_run_on_a_stack_for_real_vehicles_says_so(tmp_path):
    with running_cloud(tmp_path) as cloud:
        said = pqota("run", "rollback", cwd=tmp_path, status=2, **naming(cloud.url)).stderr
    assert f"at {cloud.url} is for real vehicles, and cannot run scenarios" in said
