"""An estimate is shown beside the true values where those are known, and never as a policy."""

import io

import gymnasium as gym
import numpy as np
import pytest

import bellmap as bm
from bellmap.views.html.scene import scene_of
from bellmap.views.presenters.base import present

TRUE_VALUES = np.array([0, 1, 2, 3, 4, 5, 0]) / 6


def shown(result):
    text = io.StringIO()
    bm.show(result, file=text)
    return text.getvalue()


@pytest.fixture(scope="module")
def run():
    return bm.estimate(bm.load("random-walk"), "uniform", alpha=0.1, episodes=200)


def test_the_terminal_lists_both_values_and_the_error(run):
    lines = [line.split() for line in shown(run).splitlines()]
    assert ["state", "estimate", "true", "value"] in lines
    assert ["2", f"{run.value(2):.3f}", "0.333"] in lines
    rms_error = np.sqrt(np.mean((run.V - TRUE_VALUES)[1:6] ** 2))
    assert f"true value is 0.5, and the RMS error is {rms_error:.3g} over the 5" in bm.verdict(run)


def test_a_map_has_the_true_values_below_the_estimates():
    text = shown(bm.estimate(bm.load("corner-grid"), "uniform", episodes=200))
    assert "0 0 -14 -20 -22" in " ".join(text.partition("True values")[2].split())
    assert "Policy" not in text


def test_the_figure_has_both_values_and_the_curve_of_the_error(run):
    values_ax, error_ax = bm.plot(run).axes
    lines = {line.get_label(): line.get_ydata() for line in values_ax.lines}
    assert lines["true"] == pytest.approx(TRUE_VALUES[1:6], abs=1e-6)
    assert lines["estimated values"] == pytest.approx(run.V[1:6])
    errors = error_ax.lines[0].get_ydata()
    assert errors[0] == pytest.approx(np.sqrt(np.mean(TRUE_VALUES[1:6] ** 2)), abs=1e-6)
    assert errors[-1] == pytest.approx(present(run).document()["rms_error"])
    with pytest.raises(bm.BellmapError, match="only values"):
        bm.plot(run, kind="policy")


def test_a_chart_is_drawn_for_each_and_none_for_a_policy():
    run = bm.estimate(bm.load("Blackjack-v1", gamma=1), "uniform", episodes=2000)
    titles = [ax.get_title().partition("\n")[0] for ax in bm.plot(run).axes[:4]]
    assert titles == ["Estimated values"] * 2 + ["True values"] * 2


def test_exports_have_the_true_values_and_no_action(run, folder):
    bm.save(run, "run.csv")
    assert (
        (folder / "run.csv").read_text("utf-8-sig").startswith("state,value,true_value,time_share")
    )
    assert run.to_frame()["true_value"].tolist() == pytest.approx(TRUE_VALUES, abs=1e-6)


def test_the_page_is_not_an_audit(run):
    scene = scene_of(present(run).graded())
    assert "RMS error" in scene["verdict"]
    assert scene["isEstimate"]
    assert scene["optimal"] is not None


def test_without_a_model_there_are_only_the_estimates(run, folder):
    bm.save(run, "run.npz")
    live = bm.estimate(gym.make("FrozenLake-v1"), "uniform", gamma=0.9, steps=5000)
    for result in (bm.open_result("run.npz"), live):
        text = shown(result)
        assert "estimate" in text
        assert not any(word in text for word in ("action", "follow", "greedy", "true", "RMS"))
        assert [ax.get_title() for ax in bm.plot(result).axes] == ["Estimated values"]
        assert not {"action", "true_value"} & set(result.columns())
        assert scene_of(present(result).graded())["optimal"] is None


def test_costs_keep_their_sign():
    mdp = bm.from_table([("s", "pay", "end", 1, 3)], terminal=["end"], gamma=1, minimize=True)
    run = bm.estimate(mdp, "uniform", alpha=1, episodes=3)
    assert "The true cost is 3, and the RMS error is 0 over" in bm.verdict(run)
