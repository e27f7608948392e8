"""Files in every released version of the format open whole."""

import json

import numpy as np
import pytest

import bellmap as bm
from bellmap.storage.migrations import VERSION, migrate
from tests.support.files import DATA
from tests.support.models import room
from tests.support.results import shown
from tests.support.timed import MAINTENANCE_GAIN

SAVED = sorted(DATA.glob("version-*/*.npz"))
ADDED_BY_MIGRATION = {
    ("Run", "given"),
    ("NetworkRun", "given"),
    ("Run", "is_estimate"),
    ("NetworkRun", "is_estimate"),
    ("Objective", "fitted"),
    ("Objective", "fitted_in_part"),
    ("Objective", "timed"),
    ("Objective", "on_grid"),
    ("ValueTable", "has_only_played_pairs"),
    ("MethodTrial", "noise"),
    ("Rules", "poor_unreached"),
    ("Simulation", "estimate"),
    ("Simulation", "is_optimal"),
    ("StepLog", "by_stage"),
}


def content(path):
    """Return a file's result, with arrays in place of their names and no empty fields."""

    def plain(item, tag=None):
        if isinstance(item, list):
            return list(map(plain, item))
        if not isinstance(item, dict):
            return item
        if "array" in item:
            array = arrays[item["array"]]
            return str(array.dtype), array.shape, array.tobytes()
        return {
            name.removeprefix("known_"): plain(each, name)
            for name, each in item.items()
            if each not in (None, [], {"mapping": []}) and (tag, name) not in ADDED_BY_MIGRATION
        }

    with np.load(path) as arrays:
        return plain(json.loads(arrays["description"].tobytes())["result"])


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_old_file_opens_whole_and_can_be_shown(folder, path):
    result = bm.open_result(path)
    bm.save(result, "again.npz")
    assert content("again.npz") == content(path)
    text = shown(result)
    bm.save(result, "table.csv")
    assert bm.verdict(result) in text
    assert "<main>" in bm.report(result).html


def test_what_version_1_files_hold():
    def opened(name):
        return bm.open_result(DATA / "version-1" / f"{name}.npz")

    assert opened("average").gain == pytest.approx([3.24] * 3)
    assert opened("blackjack").start_value == pytest.approx(-0.043113, abs=1e-6)
    assert opened("random-audit").played.probabilities("s") == {"good": 0.7, "bad": 0.3}
    assert opened("horizon-audit").optimal.action(0, stage=1) == 2
    assert opened("binned").action(np.zeros(4)) in (0, 1)
    assert opened("run").given == ("alpha",)
    assert (opened("estimate").is_estimate, opened("run").is_estimate) == (True, False)
    assert opened("endless-costs").V.tolist() == [2, 1, 0, np.inf]
    assert [run.gamma for run in opened("methods").runs] == [0.5, 0.5, 0.9, 0.9]


def test_advice_from_version_2_does_not_claim_to_know_the_loss_that_would_cancel_it():
    advice = bm.open_result(DATA / "version-2" / "advice.npz")
    assert advice.gain.estimate > 0
    assert advice.rare_loss is None
    assert "A loss too rare to have shown in the log could cancel" in bm.verdict(advice)


def test_advice_from_version_2_says_so_if_its_intervals_ignored_unseen_states():
    fields = {"tries": np.array([9.0, 0.0]), "remarks": ("a remark",)}
    kept, added = migrate("Improvement", fields, 2)["remarks"]
    assert kept == "a remark"
    assert "too narrow" in added
    assert migrate("Improvement", fields, 3) == fields


def test_advice_from_version_3_names_that_loss():
    advice = bm.open_result(DATA / "version-3" / "advice.npz")
    assert (1 - advice.rare_loss.chance) ** advice.rare_loss.tries == pytest.approx(0.05)
    assert f"to have shown in the {advice.rare_loss.tries:,} tries" in bm.verdict(advice)


def test_each_version_has_files():
    assert {path.parent.name for path in SAVED} == {
        f"version-{each + 1}" for each in range(VERSION)
    }


VERSION_1 = DATA / "version-1"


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


def test_version_3_rules_and_simulations_still_open():
    folder = DATA / "version-3"
    rules = bm.open_result(folder / "rules.npz")
    best = bm.solve(bm.load("russell-norvig"))
    assert len(rules) == 2
    assert all(rules.best_actions(state) == best.best_actions(state) for state in best.states)
    low, high = bm.open_result(folder / "simulation.npz").interval
    assert low < bm.evaluate(bm.load("forest"), "uniform").start_value < high


def test_what_version_4_files_hold():
    def opened(name):
        return bm.open_result(DATA / "version-4" / f"{name}.npz")

    tiles = opened("tiles")
    assert tiles.value(tiles.states[0]) == pytest.approx(tiles.V[0])
    assert opened("features").actor_weights.shape == (2, 2)
    assert opened("horizon-run").action(0, stage=2) == 0
    assert opened("estimate").is_estimate
    assert opened("diagnosis").cause == "gamma"
    assert opened("grades").to_frame()["file"].tolist() == ["empty.csv", "gamma.npy", "right.npy"]
    assert opened("bandit-comparison").summary[0].entry.label == "greedy"


def test_version_4_files_hold_stages():
    folder = DATA / "version-4"
    plan = bm.open_result(folder / "staged-solution.npz")
    assert [plan.action(1, stage=day) for day in range(5)] == [150, 150, 150, 150, 100]
    assert plan.q_value(1, 150, stage=4) == pytest.approx(0.45 * 150)
    unsold = 0.95 * 0.85 * 0.75 * 0.65 * 0.1
    story = bm.open_result(folder / "staged-explanation.npz")
    assert story.unfinished_states == pytest.approx({1: unsold})
    played = bm.open_result(folder / "staged-simulation.npz")
    assert [move.stage for move in played.trajectories[0]] == list(range(played.lengths[0]))


def test_version_4_files_hold_time_named_totals_and_endings():
    folder = DATA / "version-4"
    best = bm.open_result(folder / "timed-solution.npz")
    assert best.start_value == pytest.approx(MAINTENANCE_GAIN)
    assert "per unit of time" in bm.verdict(best)
    # Holding costs 3 for each unit of time, and a sale pays 10.
    played = bm.open_result(folder / "timed-simulation.npz")
    expected = {"revenue": 10 * played.endings["sold"], "cost": 3 * played.durations.mean()}
    assert played.named_totals == pytest.approx(expected)
    assert played.trajectories[0][0].duration == played.durations[0]


def test_an_older_simulation_does_not_guess_its_endings():
    played = bm.open_result(DATA / "version-3" / "simulation.npz")
    assert played.named_totals == {}
    with pytest.raises(bm.BellmapError, match="saved without its endings"):
        _ = played.endings
