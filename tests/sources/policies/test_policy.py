"""Every form of a policy is read as the same policy."""

import numpy as np
import pytest

import bellmap as bm
from tests.support.grids import spender
from tests.support.models import room


def test_every_form_of_a_policy_gives_one_grade():
    mdp = room()
    forms = [
        lambda state: "right",
        dict.fromkeys(mdp.states, "right"),
        {state: {"right": 1.0, "up": 0} for state in mdp.states},
        ["right"] * 9,
        np.full((3, 3), 3),
        np.tile([0, 0, 0, 1.0], (9, 1)),
    ]
    assert [bm.audit(mdp, policy=form).policy_value for form in forms] == pytest.approx([-10] * 6)


@pytest.mark.parametrize("order", [None, ["right", "up", "left", "down"]])
def test_arrays_read_in_bulk_agree_with_lists(order):
    mdp, random = bm.gridworld("S.#.\n..H.\n...G", slip=0.2, gamma=0.9), np.random.default_rng(0)
    names = order or list(mdp.actions)
    for array in (random.integers(4, size=mdp.n_states), random.dirichlet([1] * 4, mdp.n_states)):
        by_name = {
            state: names[entry] if array.ndim == 1 else dict(zip(names, entry, strict=True))
            for state, entry in zip(mdp.states, array.tolist(), strict=True)
            if mdp.actions_in(state)
        }
        found = bm.audit(mdp, policy=array, actions=order or names)
        assert found.policy_value == pytest.approx(bm.evaluate(mdp, by_name).start_value)


def test_a_random_policy_stays_random_on_a_model_in_another_order():
    rows = [("s", "good", "s", 1, 1), ("s", "bad", "s", 1, 0)]
    mixed = bm.evaluate(bm.from_table(rows, gamma=0.9), {"s": {"good": 0.7, "bad": 0.3}})
    assert pytest.approx([7]) == bm.evaluate(bm.from_table(rows[::-1], gamma=0.9), mixed).V


def test_a_function_gets_a_state_with_its_variables_by_name():
    mdp = spender(gamma=0.5, start=(4,))
    halving = bm.explain(mdp, policy=lambda state: int(state.cash) // 2)
    assert halving.start_value == pytest.approx(2 + 0.5 * 1)
    assert halving.share(lambda state: state.cash == 1) == pytest.approx(1)
    hoarding = mdp.replace(reward=lambda state, action, next_state, reward: next_state.cash)
    assert bm.solve(hoarding).start_value == pytest.approx(8)
    by_text = {str(state): 0 for state in mdp.states}
    assert bm.evaluate(mdp, lambda state: by_text[str(state)]).start_value == 0
