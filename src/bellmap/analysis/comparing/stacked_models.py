"""Grading many policies on many small models at once.

A solve of a small model is mostly overhead. So the models are put side by side as the *blocks* of
one problem, in which no block leads to another, and that is solved once. Likewise, the chains of
all the distinct policies are the blocks of a second problem.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, Ints, group_argmax, offsets_of, ranges
from bellmap.analysis import loss
from bellmap.analysis.comparing.trials import PolicyGrades
from bellmap.model.dynamics import Dynamics
from bellmap.model.labels import Labels
from bellmap.model.mdp import MDP
from bellmap.model.payments import Payments
from bellmap.model.space import Space
from bellmap.planning.problem import Problem
from bellmap.planning.tracker import Tracker
from bellmap.planning.warm_start import solve_from_values


class StackedModels:
    """Some models with the same pairs and the same objective, and the optimum of each."""

    def __init__(self, models: Sequence[MDP]) -> None:
        self._space = models[0].space
        self._objective = models[0].objective
        self._starts = np.array([model.start for model in models])
        stacked = _side_by_side(models)
        self._problem = Problem.of(stacked)
        optimal = loss.optimum_of(stacked)
        by_model = (len(models), -1)
        self._best = optimal.V.reshape(by_model)
        self._errors = np.broadcast_to(optimal.errors, len(optimal.V)).reshape(by_model)
        self._gaps = loss.action_gaps(optimal).reshape(by_model)
        self._uniform = np.full(self._best.shape, np.nan)
        uniform = loss.uniform_play_of(stacked)
        if uniform is not None:
            self._uniform = uniform.V.reshape(by_model)

    def grade(self, model_of_run: Ints, preferences: Floats, visits: Ints) -> PolicyGrades:
        """Grade runs, given arrays of runs x checkpoints x pairs, and each run's model."""
        n_runs, n_checkpoints, _ = preferences.shape
        chosen = self._greedy_pairs(preferences)
        # A policy is evaluated only if it differs from the one at the checkpoint before.
        is_new = np.ones((n_runs, n_checkpoints), bool)
        is_new[:, 1:] = (chosen[:, 1:] != chosen[:, :-1]).any(axis=2)
        policy_of_checkpoint = np.cumsum(is_new).reshape(is_new.shape) - 1
        model_of_policy = model_of_run[np.nonzero(is_new)[0]]

        values, errors = self._values_of(model_of_policy, chosen[is_new])
        shortfalls = loss.proved_shortfalls(
            self._best[model_of_policy],
            values,
            self._errors[model_of_policy] + errors,
            self._objective.sign,
        )
        losses = self._start_mean(model_of_policy, shortfalls)
        policy_values = self._start_mean(model_of_policy, values)

        gaps = self._gaps[model_of_run][:, np.newaxis, :]
        best = self._best[model_of_run]
        finite_best = np.nan_to_num(best, posinf=0, neginf=0)
        # A gap may be infinite, which must not count if the pair was never played.
        regrets = np.multiply(visits, gaps, out=np.zeros(visits.shape), where=visits > 0)
        return PolicyGrades(
            losses=losses[policy_of_checkpoint],
            regrets=regrets.sum(axis=2),
            optimal_steps=np.where(gaps == 0, visits, 0).sum(axis=2),
            policy_values=policy_values[policy_of_checkpoint[:, -1]],
            optimal_values=self._start_mean(model_of_run, best),
            optimal_sizes=np.abs(self._start_mean(model_of_run, finite_best)),
            uniform_values=self._start_mean(model_of_run, self._uniform[model_of_run]),
        )

    def _greedy_pairs(self, preferences: Floats) -> Ints:
        """Return runs x checkpoints x the states that act, with the first best pair of each."""
        space = self._space
        n_tables = preferences.size // space.n_pairs
        action_counts = np.diff(space.pair_offsets)[~space.terminal]
        positions = group_argmax(preferences.ravel(), offsets_of(np.tile(action_counts, n_tables)))
        return positions.reshape((*preferences.shape[:2], -1)) % space.n_pairs

    def _values_of(self, models: Ints, chosen: Ints) -> tuple[Floats, Floats]:
        """Return policies x states of values and of error bounds, given each policy's model."""
        problem = self._problem
        n_policies = len(models)
        n_states = len(self._space.states)
        pairs = (models[:, np.newaxis] * self._space.n_pairs + chosen).ravel()
        entry_counts = problem.offsets[pairs + 1] - problem.offsets[pairs]
        entries = ranges(problem.offsets[pairs], problem.offsets[pairs + 1])

        # Each entry leads into its model's block, and must lead into its policy's.
        shift_of_policy = (np.arange(n_policies) - models) * n_states
        shifts = np.repeat(np.repeat(shift_of_policy, chosen.shape[1]), entry_counts)
        chains = Problem(
            pair_offsets=offsets_of(np.tile(~self._space.terminal, n_policies)),
            offsets=offsets_of(entry_counts),
            next_state=(problem.next_state[entries] + shifts).astype(np.int32),
            probability=problem.probability[entries],
            ending=problem.ending[pairs],
            reward=problem.reward[pairs],
            reward_size=problem.reward_size[pairs],
            gamma=problem.gamma,
        )
        aim = loss.AUDIT_TOLERANCE.aim_for(chains)
        answer = solve_from_values(chains, self._objective.kind, None, aim, Tracker())
        values = self._objective.sign * answer.values.reshape(n_policies, n_states)
        return values, np.full(values.shape, aim.error)

    def _start_mean(self, models: Ints, per_state: Floats) -> Floats:
        """Return the mean of each row over its model's start. Other states may be infinite."""
        starts = self._starts[models]
        weighted = np.multiply(starts, per_state, out=np.zeros(starts.shape), where=starts > 0)
        return np.asarray(weighted.sum(axis=1))


def _side_by_side(models: Sequence[MDP]) -> MDP:
    """Return one model whose blocks are `models`. It has only their expected rewards."""
    first = models[0]
    n_models = len(models)
    space = Space(
        states=Labels(range(n_models * first.n_states)),
        actions=first.actions,
        pair_offsets=offsets_of(np.tile(np.diff(first.space.pair_offsets), n_models)),
        pair_action=np.tile(first.space.pair_action, n_models),
    )
    blocks = [model.dynamics for model in models]

    def joined(field: str) -> Any:
        return np.concatenate([getattr(block, field) for block in blocks])

    all_offsets = np.array([block.offsets for block in blocks])
    first_states = np.arange(n_models, dtype=np.int32) * first.n_states
    dynamics = Dynamics(
        offsets=offsets_of(np.diff(all_offsets).ravel()),
        next_state=joined("next_state") + np.repeat(first_states, all_offsets[:, -1]),
        terminated=joined("terminated"),
        continuing=joined("continuing"),
        terminated_probability=joined("terminated_probability"),
        payments=Payments(joined("expected_reward"), per="pair"),
        ending=joined("ending"),
        expected_reward=joined("expected_reward"),
        reward_size=joined("reward_size"),
        largest_reward=max(block.largest_reward for block in blocks),
    )
    start = np.concatenate([model.start for model in models]) / n_models
    return MDP(space, dynamics, start, first.objective)
