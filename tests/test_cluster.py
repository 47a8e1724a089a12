"""`--scheduler`, against a real Dask scheduler and two worker processes on loopback."""

import json
import os
import signal
import threading

import numpy as np
import pytest
from blobs import write_blob_set
from distributed import Client, LocalCluster

from mmhar.formats import write
from mmhar.synthesis import simulate_clip


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield local, client


def test_recognize_gives_the_same_lines_and_survives_a_bad_file(mmhar_cli, cluster, tmp_path):
    for index, activity in enumerate(["fall", "walk", "sit_down"]):
        write(
            simulate_clip([activity], np.random.default_rng(index)).recording, tmp_path / f"{index}.parquet"
        )
    command = ("recognize", "0.parquet", "1.parquet", "gone.csv", "2.parquet", "--json")
    runs = (
        mmhar_cli(*command, *where)
        for where in (("--jobs", 1), ("--scheduler", cluster[0].scheduler_address))
    )
    (here_status, here, _), (there_status, there, _) = runs
    assert here_status == there_status == 2
    here, there = ([line for line in out.splitlines() if '"error"' not in line] for out in (here, there))
    assert len(here) == 3
    assert here == there


def test_evaluate_gives_the_same_scores_when_a_worker_is_killed(mmhar_cli, cluster, tmp_path):
    local, client = cluster
    data = write_blob_set(tmp_path / "set", subjects=("a", "b", "c"), takes=2)
    command = ("evaluate", data, "--updates", 20, "--json")
    pids, killed, finished = client.run(os.getpid), [], threading.Event()

    def kill_a_busy_worker():
        while not killed and not finished.wait(0.02):
            for address in [address for address, tasks in client.processing().items() if tasks][:1]:
                os.kill(pids[address], signal.SIGKILL)
                killed.append(address)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    try:
        status, there, error = mmhar_cli(*command, "--scheduler", local.scheduler_address)
    finally:
        finished.set()
        killer.join()
    assert (status, len(killed)) == (0, 1), error
    assert json.loads(there) == json.loads(mmhar_cli(*command, "--jobs", 1)[1])
