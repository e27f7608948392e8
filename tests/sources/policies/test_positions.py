"""What is learned on `to_gymnasium(mdp)` is in positions, and is graded so."""

import numpy as np
import pytest

import bellmap as bm


def matching(first, actions, **objective):
    """Two states take turns, and the action that equals the state earns 1, or saves it."""

    states = [first, 1 - first]
    turns = np.tile([[0.0, 1.0], [1.0, 0.0]], (len(actions), 1, 1))
    is_match = np.equal.outer(states, actions)
    paid = ~is_match if objective.get("minimize") else is_match
    mdp = bm.from_arrays(
        turns,
        paid.astype(float),
        layout="ASS",
        reward_layout="SA",
        states=states,
        actions=actions,
        gamma=0.5,
        **objective,
    )
    return mdp.replace(step_limit=5)


def learned(mdp, **options):
    return bm.learn(bm.to_gymnasium(mdp), gamma=0.5, steps=2000, **options)


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize(("first", "actions"), [(0, [-1, 0, 1]), (1, [0, 1, 2])])
def test_a_run_is_read_by_position(folder, first, actions, minimize):
    mdp = matching(first, actions, minimize=minimize)
    best = 0 if minimize else 2
    run = learned(mdp)
    assert run.action(0) == actions.index(first)
    bm.save(run, "run.npz")
    for result in run, bm.open_result("run.npz"):
        grade = bm.audit(mdp, result)
        assert grade.loss == 0
        assert grade.believed.action(first) == first
        assert grade.believed.q_value(first, 1 - first) == pytest.approx(1, abs=0.1)
        assert bm.evaluate(mdp, result).start_value == pytest.approx(best)
        bm.report(grade, path="grade.html")


def test_a_run_finds_its_labels_in_a_model_of_another_order():
    run = learned(matching(1, [-1, 0, 1]))
    assert bm.evaluate(matching(0, [1, 0, -1]), run).start_value == pytest.approx(2)


def test_a_state_function_is_given_positions():
    mdp = matching(1, [-1, 0, 1])
    assert bm.audit(mdp, learned(mdp, state=lambda position: "ab"[position])).loss == 0


def test_a_state_that_was_never_met_plays_an_action_that_it_has():
    rows = [("a", "x", "a", 1, 1), ("b", "y", "a", 1, 0)]
    mdp = bm.from_table(rows, gamma=0.5, start="a", minimize=False).replace(step_limit=5)
    assert bm.evaluate(mdp, learned(mdp)).policy == {"a": "x", "b": "y"}


def test_a_solution_is_played_in_its_models_environment():
    mdp = matching(1, [-1, 0, 1])
    run = bm.estimate(bm.to_gymnasium(mdp), bm.solve(mdp), gamma=0.5, steps=2000)
    assert pytest.approx([2, 2], abs=0.15) == run.V
