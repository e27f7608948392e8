"""A model that fits in memory is the same whether it is listed at once or when first needed."""

import pickle
from unittest import mock

import numpy as np
import pytest

import bellmap as bm
from bellmap.sources import variables
from bellmap.sources.factored import models
from bellmap.sources.factored.dynamics import ListableDynamics
from tests.support.factored import random_arguments, shop, unlisted


def listable(**arguments):
    with (
        mock.patch.object(variables, "_FEWEST_OUTCOMES_TO_FACTOR", 0),
        mock.patch.object(models, "_LEAST_SAVING", 0),
    ):
        return bm.from_variables(**arguments)


@pytest.mark.parametrize("seed", range(24))
def test_the_model_and_its_solution_are_those_of_listing(seed):
    objective = [{"gamma": 0.95}, {"horizon": 3}, {"average": True}][seed % 3]
    arguments = random_arguments(seed, can_end=False) | objective
    model = listable(**arguments)
    listed = bm.from_variables(**arguments)
    assert isinstance(model.stored_dynamics, ListableDynamics)

    best = bm.solve(model)
    expected = bm.solve(listed)
    assert best.converged
    assert best.worth == pytest.approx(expected.worth, abs=2e-6)
    assert pytest.approx(expected.Q, abs=1e-5) == best.Q
    assert best.policy == expected.policy
    assert best.totals == pytest.approx(expected.totals, abs=1e-5)
    assert model.fingerprint == listed.fingerprint == pickle.loads(pickle.dumps(model)).fingerprint


def test_solving_lists_nothing_and_listing_later_ignores_a_changed_parameter():
    price = [5]

    def step(state, order, demand):
        return (np.maximum(state.stock - demand, 0), order), price[0] * state.due

    model = listable(**shop(step=step, reward=None))
    fingerprint = bm.from_variables(**shop(step=step, reward=None)).fingerprint
    price[0] = 6
    assert bm.solve(model).start_value == pytest.approx(15 * 0.9 / 0.1)
    assert "listed" not in vars(model.stored_dynamics)
    assert model.fingerprint == fingerprint


def ledger(state, order, demand):
    return state, {"revenue": 9 * order, "cost": -4 * order**2}


@pytest.mark.parametrize("make", [listable, unlisted])
def test_a_ledger_is_asked_about_and_then_read_as_told(make):
    with pytest.raises(bm.ModelError, match="as in a ledger"):
        make(**shop(step=ledger))
    spent = make(**shop(step=ledger, negative_costs="spent"))
    earned = make(**shop(step=ledger, negative_costs="earned"))
    assert bm.solve(spent).start_value == pytest.approx(50)
    assert bm.solve(earned).start_value == pytest.approx(630)
    assert bm.solve(spent.replace(reward="revenue - 2 * cost")).start_value == pytest.approx(10)


def test_a_negative_cost_that_the_sample_misses_is_asked_about():
    def step(state, action, event):
        return state, {"revenue": 1, "cost": -1.0 * (state.x == 123_456)}

    with pytest.raises(bm.ModelError, match="'cost' counts as a cost"):
        unlisted(**shop(variables={"x": range(200_000)}, step=step, start=None))


def test_a_step_that_needs_all_events_at_once_is_listed():
    bonus = np.arange(70 * 70) % 2
    events = dict.fromkeys(["first", "second"], dict.fromkeys(range(70), 1 / 70))

    def step(state, order, event):
        return state, bonus + 0 * event.first

    model = listable(**shop(step=step, events=events, reward=None))
    assert bm.solve(model).start_value == pytest.approx(5)
