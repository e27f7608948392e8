"""The plan finds the structure of models whose outcomes could never be listed, or refuses them."""

import numpy as np
import pytest

import bellmap as bm


def stored_entries(model):
    factoring = model.unlisted.source.factoring()
    blocks = map(factoring.block, range(len(factoring.boxes)))
    return sum(matrix.nnz for block in blocks for matrix in block.matrices)


def test_orders_on_their_way_add_no_stored_outcomes():
    def step(state, order, demand):
        return (np.maximum(state.stock - demand, 0), state.later, order), state.stock

    variables = {"stock": range(30), "soon": range(100), "later": range(100)}
    model = bm.from_variables(
        variables, range(100), dict.fromkeys(range(50), 0.02), step, gamma=0.9
    )
    # A stock of s can fall to s + 1 levels.
    assert stored_entries(model) == sum(range(1, 31))


def test_an_event_that_all_share_does_not_tie_the_others_together():
    def step(state, action, luck):
        return [np.minimum(x + luck.storm * luck[k], 1) for k, x in enumerate(state)], sum(state)

    events = {f"own{k}": dict.fromkeys(range(4), 0.25) for k in range(10)}
    events["storm"] = {0: 0.5, 1: 0.5}
    model = bm.from_variables({f"x{k}": range(2) for k in range(10)}, [0], events, step, gamma=0.5)
    assert stored_entries(model) < 10 * model.n_states
    # Each part fails with the chance 3/8 in a step, and then pays 1 for ever.
    assert bm.solve(model).V[0] == pytest.approx(10 * (2 - 1 / (1 - 0.5 * 5 / 8)), abs=1e-6)


def tangled(n_states, n_actions, n_events):
    def step(state, action, event):
        return (state.x * 31 + action * 17 + event.first * event.second) % n_states, 1

    chances = dict.fromkeys(range(n_events), 1 / n_events)
    events = {"first": chances, "second": chances}
    return bm.from_variables({"x": range(n_states)}, range(n_actions), events, step, gamma=0.9)


@pytest.mark.parametrize(
    ("sizes", "limit"), [((10**6, 1000, 100), "1e\\+12"), ((10, 100, 1000), "20,000,000")]
)
def test_a_model_with_too_little_structure_for_its_size_is_refused(sizes, limit):
    with pytest.raises(bm.ModelError, match=f"cannot be taken apart; the limit is {limit}"):
        tangled(*sizes)


def test_a_refusal_names_what_hid_the_structure():
    def step(state, action, wear):
        cost = 1.0 * action
        for grade in state:
            cost += grade
        return [np.minimum(x + y, 7) for x, y in zip(state, wear, strict=True)], cost

    events = {f"wear{k}": dict.fromkeys(range(8), 1 / 8) for k in range(7)}
    with pytest.raises(bm.ModelError, match=r"raised ValueError .*x = x \+ y"):
        bm.from_variables({f"x{k}": range(8) for k in range(7)}, [0, 1], events, step, gamma=0.9)


def test_a_solve_that_would_take_days_is_refused_before_it_starts():
    with pytest.raises(bm.ModelError, match="the limit is 24 hours"):
        bm.solve(tangled(900_000, 100, 100))
