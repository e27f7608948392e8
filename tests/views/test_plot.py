"""A figure draws each value, arrow and curve where it belongs."""

from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

import bellmap as bm
from bellmap.catalog.examples import EXAMPLES
from tests.support.models import plan, random_map, room


def drawn(*results, **options):
    ax = Figure().add_subplot()
    bm.plot(*results, ax=ax, **options)
    return ax


def polygons(ax):
    return [
        path.vertices[:-1]
        for each in ax.collections
        if isinstance(each, PolyCollection)
        for path in each.get_paths()
    ]


def test_the_heatmap_has_each_value_in_its_cell_and_a_colour_bar():
    ax = drawn(bm.solve(room()), kind="values")
    texts = {text.get_position(): text.get_text() for text in ax.texts}
    assert (texts[0, 0], texts[2, 1], texts[2, 2]) == ("4.58", "10.00", "G")
    assert ax.images[0].get_array()[1, 2].tolist() == list(plt.cm.viridis(1.0))
    assert len(ax.figure.axes) == 2


def test_arrows_point_where_the_policy_goes():
    arrows = polygons(drawn(bm.solve(bm.gridworld("S.\n#.\nG.")), kind="policy"))
    # The fourth corner of an arrow is its tip, and the first and last are its tail.
    directions = [
        np.sign((arrow[3] - (arrow[0] + arrow[-1]) / 2).round(6)).tolist() for arrow in arrows
    ]
    assert directions == [[1, 0], [0, 1], [0, 1], [-1, 0]]


def test_the_path_leads_from_start_to_goal():
    path = drawn(bm.solve(bm.load("windy-grid")), kind="path").lines[0].get_xydata()
    assert (path[0].tolist(), path[-1].tolist(), len(path)) == ([0, 3], [7, 3], 16)


def test_four_triangles_for_each_free_cell():
    assert [len(corners) for corners in polygons(drawn(bm.solve(room()), kind="q"))] == [3] * 32


def test_wrong_cells_are_boxed():
    shapes = polygons(drawn(bm.audit(room(), policy="RLD/RRD/RRG"), kind="audit"))
    assert [shape.mean(axis=0).round(6).tolist() for shape in shapes if len(shape) == 4] == [[1, 0]]


def test_curves_show_the_run_and_the_solve():
    run = bm.learn(room(), bm.QLearning(epsilon=bm.Exponential(1, 0.1, 0.1)), episodes=50)
    assert drawn(run, kind="learning").lines[0].get_ydata() == pytest.approx(run.episode_returns)
    decay = np.maximum(0.1, np.exp(-0.1 * np.arange(50)))
    assert drawn(run, kind="epsilon").lines[0].get_ydata() == pytest.approx(decay)
    changes = drawn(bm.solve(room(), "value-iteration"), kind="convergence").lines[0].get_ydata()
    assert changes == pytest.approx([10, 9, 8.1, 7.29])


def test_a_numeric_state_is_an_axis():
    x, y = drawn(bm.solve(bm.load("gambler")), kind="values").lines[0].get_data()
    assert (x[49], y[49]) == pytest.approx((50, 0.4))


def test_car_rental_is_laid_out_as_in_the_book():
    ax = drawn(bm.solve(bm.load("car-rental")), kind="policy")
    texts = {text.get_position(): text.get_text() for text in ax.texts}
    assert (texts[0, 0], texts[20, 20], ax.get_ylabel()) == ("5", "-4", "cars at the first lot")


@pytest.mark.parametrize("name", [*EXAMPLES, "Taxi-v4", "Blackjack-v1"])
def test_every_model_can_be_drawn(folder, name):
    bm.plot(bm.audit(bm.load(name), policy="uniform"), path="audit.png")
    assert plt.imread("audit.png").std() > 0.1


def test_a_huge_map_has_few_artists(folder):
    figure = bm.plot(
        bm.solve(bm.gridworld(random_map(220, 0, walls=0.1)), sweeps=1), path="big.pdf"
    )
    assert len(figure.axes[0].texts) == 2
    assert (folder / "big.pdf").stat().st_size < 500_000


def test_labels_are_not_formulas(folder):
    mdp = bm.from_table([(r"$\oops$", "$a^$", r"$\oops$", 1, 1)], gamma=0.5).replace(name="$_$")
    with plt.rc_context({"svg.fonttype": "none"}):
        bm.plot(bm.solve(mdp), path="text.svg")
    assert r">$\oops$<" in (folder / "text.svg").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kind": "value"}, "did you mean values"),
        ({"kind": "q"}, "needs a map"),
        ({"path": "a.bmp"}, ".png"),
    ],
)
def test_bad_requests(options, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        bm.plot(bm.solve(plan()), **options)


def test_one_long_episode_is_not_drawn_as_a_gradual_decline():
    run = bm.learn(bm.load("windy-grid"), bm.QLearning(alpha=0.5, epsilon=0.1), episodes=60)
    figure = bm.plot(run, bm.audit(bm.load("windy-grid"), run))
    (ax,) = (each for each in figure.axes if each.get_title().startswith("While learning"))
    steps, returns = ax.lines[0].get_xydata().T
    plt.close(figure)
    long = np.diff(steps) > 0.05 * run.steps
    assert long.any()
    assert (np.diff(returns)[long] == 0).all()


def test_a_heatmap_has_a_row_for_a_setting_left_at_its_default():
    vary = {"alpha": [None, 0.5], "epsilon": [0.1, 0.3]}
    comparison = bm.compare(room(), bm.QLearning(), vary=vary, seeds=2, steps=50, journal=False)
    axes = bm.plot(comparison).axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["default", "0.5"]
    assert bm.report(comparison).html


class Patient(NamedTuple):
    age: int
    health: str
    dose: int


def clinic():
    def outcomes(state, dose):
        older = state._replace(age=(state.age + 1) % 15, dose=dose)
        pay = (state.health == "ill") * min(dose, state.age / 3) - 0.4 * dose
        return [(0.5, older._replace(health=health), pay) for health in ("ill", "well")]

    return bm.from_function(Patient(0, "well", 0), range(6), outcomes, gamma=0.9)


def test_variables_keep_their_names_and_any_slice_can_be_drawn(folder):
    best = bm.solve(mdp := clinic())
    assert bm.explain(mdp).share(lambda state: state.health == "ill") == pytest.approx(0.5)
    bm.save(best, "best.npz")
    for each in best, bm.open_result("best.npz"):
        ax = bm.plot(each, dims=("age", "health"), at={"dose": 3}, path="slice.png").axes[0]
        assert (ax.get_ylabel(), ax.get_xlabel()) == ("age", "health")
        assert "dose = 3" in ax.get_title()
        assert [label.get_text() for label in ax.get_xticklabels()] == ["ill", "well"]
        assert len(ax.figure.legends[0].get_texts()) == 6
    with pytest.raises(bm.BellmapError, match="dose is never 9"):
        bm.plot(best, at={"dose": 9})
    bm.save(best, "best.csv")
    assert (
        bm.audit(mdp, policy=folder / "best.csv").loss
        == bm.audit(mdp, q=folder / "best.csv").loss
        == 0
    )


def test_a_runs_picture_shows_what_its_greedy_policy_is_worth():
    lake = bm.load("FrozenLake-v1")
    grade = bm.audit(lake, run := bm.learn(lake, steps=200_000))
    worth = next(ax for ax in bm.plot(run, grade).axes if "really worth" in ax.get_title())
    assert worth.lines[0].get_ydata()[-1] == grade.policy_value


@pytest.mark.parametrize("kind", ["auto", "returns", "total", "optimal-actions"])
def test_a_comparison_on_own_axes_names_its_lines_in_the_order_given(kind):
    learners = {
        "greedy": bm.QLearning(alpha=1, epsilon=0),
        "wide": bm.QLearning(alpha=1, epsilon=1),
    }
    comparison = bm.compare(bm.bandit([1, 2, 3], noise=0), learners, seeds=5, steps=50)
    assert comparison.summary[0].entry.label == "wide"
    ax = drawn(comparison, kind=kind)
    legend = ax.get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["greedy", "wide"]
    assert [line.get_color() for line in legend.get_lines()] == [
        line.get_color() for line in ax.lines
    ]


def test_no_legend_hides_a_map_on_own_axes():
    assert drawn(bm.solve(bm.load("dyna-maze"))).get_legend() is None


def test_a_bandit_has_a_bar_for_each_arm():
    ax = drawn(bm.solve(bm.bandit([0.5, 2, -1])))
    assert [bar.get_height() for bar in ax.patches] == pytest.approx([0.5, 2, -1])
    colours = [bar.get_facecolor() for bar in ax.patches]
    assert colours[0] == colours[2] != colours[1]


def test_actions_by_stage_on_one_axes_are_named_and_have_no_scale_of_values():
    best = bm.solve(bm.load("forest").replace(horizon=3))
    ax = drawn(best, kind="stages")
    assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == ["wait", "cut"]
    assert ax.figure.axes == [ax]

    figure = Figure()
    bm.plot(best, kind="stages", ax=figure.subplots(2))
    assert figure.axes[-1].get_ylabel() == "value"
