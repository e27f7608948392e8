"""A saved result opens whole, and a damaged file is noticed."""

import dataclasses
import json

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from bellmap.model.labels import Labels
from bellmap.results.staged_table import with_every_q_value
from tests.support.models import plan, room

RESULTS = {
    "named": lambda: bm.solve(plan()),
    "stages": lambda: bm.solve(bm.load("inventory")),
    "gain": lambda: bm.solve(bm.load("forest", average=True)),
    "infinite": lambda: bm.audit(room().replace(gamma=1), policy=lambda state: "up"),
    "mixed": lambda: bm.evaluate(bm.load("Blackjack-v1"), "uniform"),
    "run": lambda: bm.learn(room(), bm.QLearning(epsilon=bm.Linear(1, 0)), steps=500, seed=3),
    "bins": lambda: bm.learn(gym.make("CartPole-v1"), gamma=0.9, steps=200, bins=2),
    "tuples": lambda: bm.learn(gym.make("Blackjack-v1"), gamma=0.9, steps=200),
}


def assert_same(ours, theirs):
    if isinstance(ours, bm.ValueTable):
        # The file holds no model, so it keeps the Q-values that the model would give.
        ours = with_every_q_value(ours)
    if dataclasses.is_dataclass(ours):
        names = {field.name for field in dataclasses.fields(ours)}
        for name in (name.removeprefix("known_") for name in names - {"model", "gamma_is_stated"}):
            assert_same(getattr(ours, name), getattr(theirs, name))
    elif isinstance(ours, np.ndarray):
        np.testing.assert_array_equal(ours, theirs, strict=True)
    else:
        assert ours == theirs
        assert not isinstance(ours, Labels) or type(ours) is type(theirs)


@pytest.mark.parametrize("kind", RESULTS)
def test_a_result_opens_whole(folder, kind):
    result = RESULTS[kind]()
    bm.save(result, "result.npz")
    assert_same(result, bm.open_result("result.npz"))


def test_a_saved_run_knows_its_model(folder):
    bm.save(bm.learn(room(), steps=100), "run.npz")
    with pytest.raises(bm.BellmapError, match="another model"):
        bm.audit(room(slip=0.1), bm.open_result("run.npz"))


def test_damage_anywhere_is_noticed_or_harmless(folder):
    best = bm.solve(plan())
    bm.save(best, "whole.npz")
    whole = (folder / "whole.npz").read_bytes()
    flipped = (
        whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :] for at in range(0, len(whole), 23)
    )
    for data in (b"", whole[:-30], *flipped):
        (folder / "damaged.npz").write_bytes(data)
        try:
            opened = bm.open_result("damaged.npz")
        except bm.BellmapError as error:
            assert "damaged.npz" in str(error)  # noqa: PT017
        else:
            assert_same(best, opened)


def test_a_newer_version_and_a_pickle_are_refused(folder):
    text = json.dumps({"format": "bellmap", "version": 99}).encode()
    np.savez("newer.npz", description=np.frombuffer(text, np.uint8))
    with pytest.raises(bm.BellmapError, match="version 99"):
        bm.open_result("newer.npz")
    np.savez("pickled.npz", description=np.array([{}], object))
    with pytest.raises(bm.BellmapError, match="damaged"):
        bm.open_result("pickled.npz")


def test_save_never_writes_what_cannot_be_opened(folder):
    class Mine(bm.Run):
        pass

    @dataclasses.dataclass(frozen=True)
    class Tagged(bm.Run):
        tag: str = "kept"

    run = bm.learn(room(), steps=50)
    bm.save(Mine(**vars(run)), "mine.npz")
    assert np.array_equal(bm.open_result("mine.npz").Q, run.Q)
    for odd in (
        Tagged(**vars(run)),
        dataclasses.replace(run, visits=np.array([{}])),
        dataclasses.replace(run, table=dataclasses.replace(run.table, V=np.zeros(2))),
    ):
        with pytest.raises(bm.BellmapError):
            bm.save(odd, "odd.npz")
    assert [path.name for path in folder.iterdir()] == ["mine.npz"]
