import pytest

from pqota.operator.connection import connect
from support.agent import Ecu, Line
from support.interceptor import intercepting


@pytest.fixture
def line(pqota_up, tmp_path):
    with connect(pqota_up.data, {}) as operator:
        yield Line(operator, tmp_path)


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
def interceptor(pqota_up, ecu):
    with intercepting(pqota_up) as running:
        ecu.configure(server={"url": running.url})
        yield running
