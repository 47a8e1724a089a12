import os
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, and never timed: the first example also pays for compiling.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_state_folder(tmp_path_factory, monkeypatch):
    """No test reads or writes the state folder of whoever runs it. Gives the folder that stands in for it."""
    home = tmp_path_factory.getbasetemp() / f"state-{uuid.uuid4().hex}"
    monkeypatch.setenv("XDG_STATE_HOME", str(home))
    return home / "mmhar"


@pytest.fixture(scope="session")
def real_data():
    """Gives the folder of a real data set by name, or skips the test."""

    def folder(name):
        root = os.environ.get("MMHAR_DATA")
        if not root or not (Path(root) / name).is_dir():
            pytest.skip(f"needs the real set '{name}' under MMHAR_DATA")
        return Path(root) / name

    return folder


@pytest.fixture
def mmhar_cli(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, in a scratch folder. Gives the status and both outputs."""
    from mmhar.cli.app import main

    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["mmhar", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    return run
