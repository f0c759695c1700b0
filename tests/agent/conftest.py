import pytest
from agent.harness import Ecu, Line
from agent.tap import tapping

from pqota.operator.connection import connect
from support.operator import running_stack


@pytest.fixture(scope="session")
def operator(tmp_path_factory):
    with running_stack(tmp_path_factory.mktemp("agent")) as running:
        yield running


@pytest.fixture
def line(operator, tmp_path):
    with connect(operator.data, {}) as desk:
        yield Line(desk, tmp_path)


@pytest.fixture
def blank(tmp_path):
    """An ECU that has not been provisioned."""
    return Ecu(tmp_path / "ecu")


@pytest.fixture
def ecu(line, blank):
    """The vehicle's only ECU, enrolled."""
    blank.call("provision", line.enrol("gateway"))
    return blank


@pytest.fixture
def old(line, ecu):
    """Release 1, which `ecu` runs from slot b."""
    image = line.publish(1)
    ecu.call("update")
    return image


@pytest.fixture
def tap(operator, ecu):
    with tapping(operator) as running:
        ecu.configure(server={"url": running.url})
        yield running
