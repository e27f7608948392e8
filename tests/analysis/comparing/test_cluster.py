"""Comparisons run on a real Dask scheduler and worker processes, on loopback."""

import contextlib
import importlib.util
import json
import socket
import subprocess
import sys
import threading

import pytest

import bellmap as bm
from tests.support.processes import holds_eventually


@pytest.fixture(autouse=True)
def _dask(needs):
    needs(importlib.util.find_spec("distributed"), "the cluster extra")


@pytest.fixture
def cluster(folder):
    with contextlib.ExitStack() as stack:

        def start(line):
            options = f"{line} --host 127.0.0.1 --scheduler-file at.json"
            options += " --no-dashboard --dashboard-address 127.0.0.1:0"
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *options.split()], stderr=subprocess.DEVNULL
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        start("scheduler --port 0")
        workers = [start("worker --nthreads 1 --no-nanny") for _ in range(2)]
        assert holds_eventually(
            lambda: (folder / "at.json").exists() and (folder / "at.json").read_text().endswith("}")
        )
        yield json.loads((folder / "at.json").read_text())["address"], workers


def test_a_killed_worker_loses_nothing_and_counts_nothing_twice(cluster, folder, run_cli):
    from distributed import Client

    address, workers = cluster
    job = bm.load("FrozenLake-v1"), [bm.QLearning(), bm.Sarsa()]
    options = {"seeds": 40, "steps": 1_000_000}

    def kill_midway():
        assert holds_eventually(
            lambda: any(path.read_text().count("\n") > 10 for path in folder.glob("kept/*"))
        )
        workers[0].kill()

    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        killer = threading.Thread(target=kill_midway)
        killer.start()
        remote = bm.compare(*job, cluster=client, journal="kept", **options)
        killer.join()
        assert len(client.nthreads()) == 1
    local = bm.compare(*job, **options)
    assert [(run.entry, run.seed, run.curve) for run in remote.runs] == [
        (run.entry, run.seed, run.curve) for run in local.runs
    ]

    status, out, _ = run_cli(
        f"compare FrozenLake-v1 --seeds 2 --steps 1000000 --json --cluster {address}"
    )
    assert (status, [run["loss"] for run in json.loads(out)["runs"]]) == (
        0,
        [run.loss for run in local.runs[:2]],
    )


def test_an_unreachable_address(run_cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        status, out, err = run_cli(
            f"compare forest --cluster tcp://127.0.0.1:{closed.getsockname()[1]}"
        )
    assert (status, out) == (2, "")
    assert "cannot reach a Dask scheduler" in err
