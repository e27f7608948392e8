import dataclasses
import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from bellmap.model.labels import Labels
from tests.support.models import plan, plan_text, room

VERSION_1 = Path(__file__).parents[1] / "data" / "version-1"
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


def test_version_1_files_still_open():
    run = bm.open_result(VERSION_1 / "run.npz")
    assert (run.seed, run.steps, run.settings["alpha"]) == (7, 20_000, 0.5)
    assert run.value((0, 0)) == pytest.approx(4.58)
    assert bm.audit(room(), run).loss == 0
    assert bm.open_result(VERSION_1 / "solution.npz").action(0, stage=1) == 2
    assert bm.open_result(VERSION_1 / "audit.npz").wrong_states == ["usé"]
    assert bm.open_result(VERSION_1 / "comparison.npz").to_frame()["loss"].tolist() == [0, 0]
    network = bm.open_result(VERSION_1 / "network.npz")
    assert network.table.V[0] == pytest.approx(network.value(network.states[0]))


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


def test_a_failed_write_leaves_the_old_file(folder, monkeypatch):
    (folder / "kept.npz").write_text("old")

    def full_disk(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "savez_compressed", full_disk)
    with pytest.raises(bm.BellmapError, match="No space"):
        bm.save(bm.solve(room()), "kept.npz")
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"kept.npz": "old"}


def test_the_input_is_never_replaced(folder):
    (folder / "plan.csv").write_text(plan_text(), "utf-8")
    mdp = bm.load("plan.csv", gamma=0.9)
    bm.save(bm.solve(mdp), "kept.npz")
    compared = bm.compare(mdp, bm.QLearning(), seeds=1, steps=10)
    for result in (bm.solve(mdp), compared, bm.open_result("kept.npz")):
        with pytest.raises(bm.BellmapError, match="it is the input"):
            bm.save(result, folder / "plan.csv")
    assert (folder / "plan.csv").read_text("utf-8") == plan_text()


def test_version_3_rules_and_simulations_still_open():
    folder = VERSION_1.parent / "version-3"
    rules = bm.open_result(folder / "rules.npz")
    best = bm.solve(bm.load("russell-norvig"))
    assert len(rules) == 2
    assert all(rules.best_actions(state) == best.best_actions(state) for state in best.states)
    low, high = bm.open_result(folder / "simulation.npz").interval
    assert low < bm.evaluate(bm.load("forest"), "uniform").start_value < high
