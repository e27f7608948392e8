"""What travels to a worker and back arrives unchanged, and a worker checks what it is sent."""

import dataclasses
import pickle

import numpy as np
import pytest
from scipy import sparse

import bellmap as bm
from bellmap.planning.factored import remote
from bellmap.sources.factored.sample import OutcomeSample
from bellmap.sources.factored.worker import BlockWorker, SparsePolicy
from tests.support.factored import shop, small_blocks, unlisted


def factoring_of(arguments):
    with small_blocks(30):
        return unlisted(**arguments).stored_dynamics.source.factoring()


def host_of(factoring, pickled_step=None, **changes):
    sample = OutcomeSample.of(factoring.step, 100)
    recipe = remote.FactoringRecipe(
        None, factoring.structure, factoring.plan, sample, bm.__version__
    )
    recipe = dataclasses.replace(recipe, **changes)
    return remote.BlockHost(pickled_step or remote.pickle_step(factoring.step), recipe, 1e9, 1)


def request_for(task, indices, seconds=1e9):
    return remote.BlockRequest(task, np.array(indices), np.array(indices), seconds)


@pytest.mark.parametrize("n_actions", [1, 127, 128, 129, 40_000])
def test_a_policy_travels_as_its_actions(n_actions):
    actions = np.resize([n_actions - 1, -1, 0], 3000)
    policy = SparsePolicy.playing(actions, n_actions)
    pickled = pickle.dumps(remote.Parcel.of(policy))
    assert (pickle.loads(pickled).opened.matrix != policy.matrix).nnz == 0
    assert len(pickled) < 3000 * (1.2 if n_actions < 128 else 4.2)


def test_a_policy_that_plays_at_random_keeps_its_chances():
    policy = SparsePolicy(sparse.csr_array([[0.25, 0.75], [1, 0]]))
    opened = pickle.loads(pickle.dumps(remote.Parcel.of(policy))).opened
    assert opened.matrix.toarray().tolist() == [[0.25, 0.75], [1, 0]]


def test_a_backup_comes_back_as_it_was_made():
    factoring = factoring_of(shop())
    arguments = (factoring.arrange(np.sqrt(np.arange(28.0))), {"revenue": 1, "cost": -0.1}, 0.3)
    request = request_for(BlockWorker.backup, range(len(factoring.boxes)))
    reply = pickle.loads(pickle.dumps(host_of(factoring).serve(request, *arguments)))
    n_differing = 0
    for index in range(len(factoring.boxes)):
        expected = BlockWorker(factoring).backup(index, *arguments)
        np.testing.assert_equal(tuple(remote.unpacked(reply.results[index])), tuple(expected))
        n_differing += np.count_nonzero(expected.best != expected.played)
    assert n_differing > 0


def test_a_worker_replies_when_its_time_is_up():
    reply = host_of(factoring_of(shop())).serve(request_for(BlockWorker.facts, [2, 0, 1], -1))
    assert list(reply.results) == [2]


def test_a_worker_refuses_another_version_and_functions_that_differ_or_do_not_load():
    factoring = factoring_of(shop())
    dearer = shop(step=lambda state, order, demand: (state, {"revenue": 6 * demand, "cost": order}))
    hosts = {
        "install the same version": host_of(factoring, version="0"),
        "other results on": host_of(factoring, remote.pickle_step(factoring_of(dearer).step)),
        "No module named 'absent'": host_of(factoring, b"cabsent\nstep\n."),
    }
    for words, host in hosts.items():
        assert words in str(host.serve(request_for(BlockWorker.facts, [0])).error)
