import logging

import pytest
from encoders import uart_packets
from live import rig


@pytest.fixture
def new_port(tmp_path):
    ports = []

    def make(name="radar"):
        ports.append(rig.Port(tmp_path / name))
        return ports[-1]

    yield make
    for port in ports:
        port.unplug()


@pytest.fixture
def new_broker(tmp_path):
    if not rig.MOSQUITTO:
        pytest.skip("needs mosquitto on PATH")
    brokers = []

    def make(*settings):
        brokers.append(rig.Mosquitto(tmp_path, *settings))
        return brokers[-1]

    yield make
    for broker in brokers:
        broker.stop()


@pytest.fixture
def port(new_port):
    return new_port()


@pytest.fixture
def broker(new_broker):
    return new_broker()


@pytest.fixture
def await_log(caplog):
    caplog.set_level(logging.INFO, "mmhar.live")
    return lambda text, times=1: rig.wait_until(lambda: caplog.text.count(text) >= times)


@pytest.fixture(scope="session")
def packets():
    return uart_packets(rig.scene())


@pytest.fixture(scope="session")
def expected(packets):
    events = rig.events_of(packets)
    assert len(events) >= 4
    return events
