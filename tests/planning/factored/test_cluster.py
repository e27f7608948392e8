"""Large models are solved by real Dask workers on loopback, which may die or join meanwhile."""

import contextlib
import importlib.util
import json
import os
import signal
import socket
import sys
import threading
import time

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.factored import cluster as cluster_module
from bellmap.planning.factored.bellman import BellmanOperator
from bellmap.planning.factored.remote import BlockHost, Parcel
from bellmap.sources import variables
from bellmap.sources.factored import models
from tests.support.cluster import WorkerProcesses, scheduler_in_process, scheduler_process
from tests.support.factored import random_arguments, shop, small_blocks, unlisted
from tests.support.processes import holds_eventually

# A low gamma and a loose tolerance keep the passes few.
TOL = 1e-3
CHEAP_SHOP = shop(gamma=0.5)


@pytest.fixture(scope="module")
def _processes(needs, tmp_path_factory):
    needs(importlib.util.find_spec("distributed"), "the cluster extra")
    with scheduler_in_process() as client:
        processes = WorkerProcesses(client, tmp_path_factory.mktemp("workers"))
        with contextlib.closing(processes):
            processes.have_at_least(3)
            yield processes


@pytest.fixture
def workers(_processes, monkeypatch):
    """Two workers or more, which must hold nothing afterwards. Only they build any blocks."""
    monkeypatch.setattr(models, "_MAX_LISTED_AT_ONCE", 0)
    _processes.have_at_least(2)
    with small_blocks(30):
        yield _processes
    client = _processes.client

    def count_things(dask_worker):
        return len(dask_worker.data) + len(dask_worker.state.tasks)

    assert holds_eventually(lambda: not any(client.run(count_things).values()))
    assert holds_eventually(lambda: not client.cluster.scheduler.tasks)


def blocks_held(client):
    """Return the blocks in each worker's memory, by its process's id."""

    def look(dask_worker):
        hosts = [each for each in dask_worker.data.values() if isinstance(each, BlockHost)]
        return os.getpid(), [index for host in hosts for index in host.worker.factoring._kept]

    return dict(client.run(look).values())


def after_each(monkeypatch, method, action):
    """Call `action` with the number of each call of an operator's method, when it has returned."""
    original = getattr(BellmanOperator, method)
    calls = []

    def wrapped(*arguments):
        result = original(*arguments)
        calls.append(None)
        action(len(calls))
        return result

    monkeypatch.setattr(BellmanOperator, method, wrapped)
    return calls


def assert_is_optimum(solution, arguments):
    best = bm.solve(bm.from_variables(**arguments), "auto", 1e-10)
    assert solution.converged
    assert solution.note is None
    assert np.abs(solution.worth - best.worth).max() <= solution.error_bound + best.error_bound


def assert_shared_out(held, model):
    n_blocks = len(model.stored_dynamics.source.factoring().boxes)
    assert sorted(index for own in held.values() for index in own) == list(range(n_blocks))
    assert all(0 < len(own) <= -(-n_blocks // len(held)) for own in held.values())


def shop_that(before_step, **options):
    """The shop, whose step first calls `before_step` with the state."""

    def step(state, order, demand):
        before_step(state)
        return CHEAP_SHOP["step"](state, order, demand)

    return CHEAP_SHOP | {"step": step} | options


def shop_that_kills(process_id):
    def die(state):
        # A call for a block has an axis for each variable, the action and the event.
        if os.getpid() == process_id and state.stock.ndim == 4:
            os.kill(process_id, signal.SIGKILL)

    return shop_that(die)


def test_each_worker_keeps_only_its_own_blocks_and_gets_each_policy_once(workers, monkeypatch):
    held = []
    packed = []
    pack = Parcel.of
    monkeypatch.setattr(Parcel, "of", lambda item: packed.append(item) or pack(item))
    backups = after_each(monkeypatch, "backup", lambda _: held.append(blocks_held(workers.client)))
    sweeps = after_each(monkeypatch, "expect", lambda _: None)
    model = unlisted(**CHEAP_SHOP)
    solution = bm.solve(model, tol=TOL, cluster=workers.client)

    assert_is_optimum(solution, CHEAP_SHOP)
    assert len(held[0]) == len(workers.running())
    assert_shared_out(held[0], model)
    assert held == [held[0]] * len(backups)
    assert not model.stored_dynamics.source.factoring()._kept
    n_values = sum(isinstance(item, np.ndarray) for item in packed)
    assert n_values == len(backups) + len(sweeps)
    assert len(packed) - n_values < len(backups) < len(sweeps)


def test_a_worker_that_dies_while_building_loses_nothing(workers, monkeypatch):
    victim = workers.running()[0]
    held = []
    after_each(monkeypatch, "backup", lambda _: held.append(blocks_held(workers.client)))
    model = unlisted(**shop_that_kills(victim.pid))
    assert_is_optimum(bm.solve(model, tol=TOL, cluster=workers.client), CHEAP_SHOP)
    assert victim.wait() == -signal.SIGKILL
    assert_shared_out(held[-1], model)


def test_blocks_that_keep_killing_workers_end_the_solve(workers, monkeypatch):
    monkeypatch.setattr(cluster_module, "_MAX_LOSSES", 1)
    victim = workers.running()[0]
    with pytest.raises(bm.BellmapError, match="stopped one worker after another"):
        bm.solve(unlisted(**shop_that_kills(victim.pid)), cluster=workers.client)
    victim.wait()


def test_the_only_holder_of_the_values_dies_and_a_newcomer_gets_work(workers, monkeypatch):
    client = workers.client
    process_ids = client.run(os.getpid)
    send = cluster_module.send
    n_sent = []

    def send_and_kill(client, item, addresses=None):
        future = send(client, item, addresses)
        n_sent.append(None)
        if len(n_sent) == 5:
            assert holds_eventually(future.done)
            (victim,) = [
                each for each in workers.running() if each.pid == process_ids[addresses[0]]
            ]
            victim.kill()
            victim.wait()
        return future

    held = []

    def add_a_worker(n_backups):
        held.append(blocks_held(client))
        if n_backups == 2:
            workers.have_at_least(len(process_ids))

    monkeypatch.setattr(cluster_module, "send", send_and_kill)
    after_each(monkeypatch, "backup", add_a_worker)
    model = unlisted(**CHEAP_SHOP)
    assert_is_optimum(bm.solve(model, tol=TOL, cluster=client), CHEAP_SHOP)
    assert len(held[1]) == len(process_ids) - 1
    assert len(held[-1].keys() - process_ids.values()) == 1
    assert_shared_out(held[-1], model)


def test_a_worker_keeps_no_more_than_its_memory_limit_allows(workers, monkeypatch):
    monkeypatch.setattr(cluster_module, "_WORKER_BYTES_PER_STATE", 1e9)
    held = []
    after_each(monkeypatch, "backup", lambda _: held.extend(blocks_held(workers.client).values()))
    arguments = shop(horizon=2)
    assert_is_optimum(bm.solve(unlisted(**arguments), cluster=workers.client), arguments)
    assert held == [[]] * 2 * len(workers.running())


def test_stages_share_one_connection_to_an_address(workers, monkeypatch):
    connections = []
    connect = cluster_module.connect_to
    monkeypatch.setattr(
        cluster_module,
        "connect_to",
        lambda cluster: connections.append(cluster) or connect(cluster),
    )
    arguments = random_arguments(3, by_stage=True) | {"horizon": 4}
    solution = bm.solve(unlisted(**arguments), cluster=workers.client.scheduler.address)
    assert_is_optimum(solution, arguments)
    assert len(connections) == 1


def test_a_dependency_that_a_worker_finds_begins_the_solve_again(workers):
    def step(state, order, demand):
        (stock, due), rewards = CHEAP_SHOP["step"](state, order, demand)
        if np.any(state.stock == 6):
            due = np.where(state.stock == 6, 0, due)
        return (stock, due), rewards

    arguments = shop(step=step, horizon=3)
    with small_blocks(10**6):
        model = unlisted(**arguments)
    first_structure = model.stored_dynamics.source.factoring().structure
    assert_is_optimum(bm.solve(model, cluster=workers.client), arguments)
    assert model.stored_dynamics.source.factoring().structure != first_structure


MODULES = {
    "shop_prices": "class SoldOutError(Exception): pass\ndef price(): return 5",
    "shop_model": """
import os
import numpy as np
import shop_prices

def sales(stock, demand):
    return np.minimum(stock, demand)

def step(state, order, demand):
    sold = sales(state.stock, demand)
    stock = np.minimum(state.stock - sold + state.due, 6)
    return (stock, order), {"revenue": shop_prices.price() * sold, "cost": 2 * order + 0.3 * stock}

HOME = os.getpid()

def failing_step(state, order, demand):
    if os.getpid() != HOME:
        raise shop_prices.SoldOutError("no more")
    return step(state, order, demand)
""",
}


def test_functions_and_errors_of_modules_that_workers_cannot_import(workers, tmp_path, monkeypatch):
    for name, text in MODULES.items():
        (tmp_path / f"{name}.py").write_text(text)
        monkeypatch.setitem(sys.modules, name, None)
        del sys.modules[name]
    monkeypatch.syspath_prepend(tmp_path)
    import shop_model
    import shop_prices

    solution = bm.solve(unlisted(**shop(step=shop_model.step, horizon=3)), cluster=workers.client)
    assert_is_optimum(solution, shop(horizon=3))
    with pytest.raises(shop_prices.SoldOutError, match="no more"):
        bm.solve(unlisted(**shop(step=shop_model.failing_step)), cluster=workers.client)


def test_a_faulty_outcome_is_named(workers):
    def step(state, order, demand):
        is_faulty = (state.stock == 5) & (state.due == 2) & (order == 1) & (demand == 4)
        return (np.where(is_faulty, 99, state.stock), order), {"revenue": demand, "cost": order}

    with pytest.raises(bm.ModelError, match=r"\(stock 5, due 2\), action 1 and event 4 lead to"):
        bm.solve(unlisted(**shop(step=step)), cluster=workers.client)


def test_functions_that_cannot_be_pickled(workers):
    lock = threading.Lock()
    with pytest.raises(bm.BellmapError, match=r"cannot be sent to the cluster .*lock"):
        bm.solve(unlisted(**shop_that(lambda state: lock.locked())), cluster=workers.client)


def test_after_ctrl_c_the_workers_leave_their_other_blocks_unbuilt(workers, tmp_path, monkeypatch):
    log = tmp_path / "built"

    def note_block(state):
        if state.stock.ndim == 4 and os.getpid() != home:
            with log.open("a") as file:
                file.write(".")
            time.sleep(0.05)

    def interrupt():
        # The forecast builds three blocks before the first pass.
        if log.exists() and len(log.read_text()) > 3:
            raise KeyboardInterrupt

    home = os.getpid()
    monkeypatch.setattr(cluster_module, "_REPLY_SECONDS", 0.1)
    monkeypatch.setattr(cluster_module, "stop_if_cancelled", interrupt)
    model = unlisted(**shop_that(note_block, variables={"stock": range(700), "due": range(4)}))
    with pytest.raises(KeyboardInterrupt):
        bm.solve(model, cluster=workers.client)

    def count_tasks(dask_worker):
        return len(dask_worker.state.tasks)

    assert holds_eventually(lambda: not any(workers.client.run(count_tasks).values()))
    assert len(log.read_text()) < len(model.stored_dynamics.source.factoring().boxes) / 4


def test_a_model_that_fits_in_memory_uses_the_cluster_unless_its_step_has_changed(
    workers, monkeypatch
):
    monkeypatch.setattr(variables, "_FEWEST_OUTCOMES_TO_FACTOR", 0)
    monkeypatch.setattr(models, "_LEAST_SAVING", 0)
    bonus = np.zeros(7)

    def step(state, order, demand):
        next_state, rewards = CHEAP_SHOP["step"](state, order, demand)
        return next_state, rewards | {"revenue": rewards["revenue"] + bonus[state.stock]}

    model = bm.from_variables(**shop(step=step, horizon=3))
    best = bm.solve(model)
    held = []
    after_each(monkeypatch, "backup", lambda _: held.append(blocks_held(workers.client)))
    solution = bm.solve(model, cluster=workers.client)
    assert_shared_out(held[0], model)
    assert solution.note is None
    np.testing.assert_allclose(solution.Q, best.Q)

    bonus[3] = 100
    solution = bm.solve(model, cluster=workers.client)
    assert "solved on this machine" in solution.note
    np.testing.assert_allclose(solution.Q, best.Q)


def test_any_other_model_is_solved_here_with_a_note(workers, run_cli):
    line = bm.lineworld(3, gamma=0.9)
    solution = bm.solve(line, cluster=workers.client)
    assert solution.V.round(2).tolist() == [0.9, 1.0, 0.0]
    assert "solved on this machine" in solution.note

    within = bm.solve(bm.from_variables(**shop()), at_most={"cost": 20}, cluster=workers.client)
    assert within.totals["cost"] == pytest.approx(20)
    assert "solved on this machine" in within.note

    status, out, _ = run_cli(f"solve forest --json --cluster {workers.client.scheduler.address}")
    assert status == 0
    assert "solved on this machine" in json.loads(out)["note"]


@pytest.mark.usefixtures("_processes")
def test_a_cluster_that_is_none_is_refused_for_a_small_model_too(monkeypatch):
    monkeypatch.setattr("bellmap._util.cluster._CONNECT_SECONDS", 0.2)
    line = bm.lineworld(3, gamma=0.9)
    with pytest.raises(bm.BellmapError, match="give the cluster's address"):
        bm.solve(line, cluster=4)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(bm.BellmapError, match="cannot reach a Dask scheduler"):
            bm.solve(line, cluster=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


@pytest.mark.usefixtures("_processes")
def test_a_cluster_without_workers(monkeypatch):
    monkeypatch.setattr(cluster_module, "_WORKER_WAIT_SECONDS", 0)
    with scheduler_in_process() as client, pytest.raises(bm.BellmapError, match="no running"):
        bm.solve(unlisted(**CHEAP_SHOP), cluster=client)


@pytest.mark.usefixtures("_processes")
def test_a_lost_scheduler(tmp_path, monkeypatch):
    with scheduler_process(tmp_path) as (scheduler, client):
        processes = WorkerProcesses(client, tmp_path)
        with contextlib.closing(processes):
            processes.have_at_least(1)
            after_each(monkeypatch, "backup", lambda _: scheduler.kill())
            with pytest.raises(bm.BellmapError, match="lost the Dask scheduler"):
                bm.solve(unlisted(**CHEAP_SHOP), cluster=client.scheduler.address)
