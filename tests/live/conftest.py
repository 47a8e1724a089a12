import logging

import pytest
from encoders import uart_packets
from live import rig

from mmhar.formats import write
from mmhar.live.store import writer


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
def fall_bytes():
    return b"".join(uart_packets(rig.fall()))


@pytest.fixture
def fall_file(tmp_path):
    write(rig.fall(), tmp_path / "fall.parquet")
    return tmp_path / "fall.parquet"


@pytest.fixture
def folder(tmp_path):
    """A state folder that does not exist yet."""
    return tmp_path / "state"


@pytest.fixture
def patient_store(monkeypatch):
    """However busy the machine is, an alarm is written before it is announced."""
    monkeypatch.setattr(writer, "PATIENCE_S", rig.DEADLINE_S)


@pytest.fixture(scope="session")
def expected(packets):
    events = rig.events_of(packets)
    assert len(events) >= 4
    return events
