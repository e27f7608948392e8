"""A guess at the values changes the work of a solve, and never its result."""

import numpy as np
import pytest

import bellmap as bm
from bellmap.planning.answer import Aim
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from bellmap.planning.warm_start import evaluate_from_values, solve_from_values
from bellmap.sources.policies.policy import policy_of
from tests.support.guesses import optimal_values, policy_values, tangle
from tests.support.models import random_map, random_model_and_policy

AIM = Aim(1e-8)


def solve_from(mdp, guess):
    tracker = Tracker()
    answer = solve_from_values(Problem.of(mdp), mdp.objective.kind, guess, AIM, tracker)
    return answer, tracker.iterations


@pytest.mark.parametrize("gamma", [0.95, 1])
@pytest.mark.parametrize("guess", [-1e6, 0.0, 1e6, -np.inf])
def test_any_guess_leads_to_the_optimum(gamma, guess):
    mdp, moves, rewards = tangle(gamma=gamma)
    first = np.full(mdp.n_states, guess)
    answer, _ = solve_from(mdp, first)
    assert answer.bound <= AIM.error
    assert answer.values == pytest.approx(optimal_values(moves, rewards, gamma), abs=AIM.error)
    assert (first == guess).all()


@pytest.mark.parametrize("gamma", [0.95, 1])
def test_the_right_guess_takes_one_pass(gamma):
    mdp, moves, rewards = tangle(gamma=gamma)
    assert solve_from(mdp, None)[1] > 1
    assert solve_from(mdp, optimal_values(moves, rewards, gamma))[1] == 1


@pytest.mark.parametrize("seed", range(40))
def test_free_cycles_and_endless_losses_do_not_keep_a_guess(seed):
    mdp, _ = random_model_and_policy(seed, gamma=1)
    guess = np.random.default_rng(seed).normal(0, 50, mdp.n_states)
    answer, _ = solve_from(mdp, guess)
    assert answer.values == pytest.approx(bm.solve(mdp, "linear-program").V, abs=1e-7)


@pytest.mark.parametrize("error", [1e-9, 1])
def test_a_map_from_a_close_guess_and_from_a_poor_one(error):
    lake = bm.gridworld(random_map(50, 0, holes=0.05), slip=0.2, step_reward=-1, gamma=0.98)
    exact = bm.solve(lake, "policy-iteration", tol=1e-11).V
    answer, _ = solve_from(lake, exact + error)
    assert answer.values == pytest.approx(exact, abs=AIM.error)


def test_an_evaluation_has_the_q_values_of_every_action():
    mdp, moves, rewards = tangle(gamma=0.95)
    actions = np.arange(mdp.n_states) % 3
    guess = np.ones(mdp.n_states)
    policy = policy_of(mdp, actions)
    answer = evaluate_from_values(Problem.of(mdp), "discounted", policy, guess, AIM, Tracker())
    q = rewards + 0.95 * moves @ policy_values(moves, rewards, 0.95, actions)
    assert answer.pair_values == pytest.approx(q.ravel(), abs=AIM.error)
