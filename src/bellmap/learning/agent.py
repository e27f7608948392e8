"""Q-learning in plain Python, to drive from your own loop."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, as_floats, offsets_of
from bellmap._util.errors import BellmapError, require_number
from bellmap._util.keywords import hinting
from bellmap._util.notebook import in_notebook
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.space import Space
from bellmap.results.value_table import Scope, ValueTable
from bellmap.sources.policies.order import order_of
from bellmap.sources.policies.q_table import QTable


class QLearningAgent:
    """An epsilon-greedy Q-learner over any hashable states.

    `Q[state]` holds a value for each of `actions`. It starts at zeros, and can be assigned.
    """

    @hinting
    def __init__(
        self,
        actions: Iterable[Label],
        alpha: float = 0.1,
        gamma: float = 0.99,
        epsilon: float = 0.1,
        seed: int | None = None,
    ) -> None:
        if not isinstance(actions, Iterable):
            raise BellmapError(f"actions must be a list, such as range(4), not {actions!r}")
        self.actions = list(actions)
        if not self.actions or len(set(self.actions)) < len(self.actions):
            raise BellmapError(f"actions must be distinct, and at least one: {self.actions}")
        self.alpha = require_number("alpha", alpha, 0, 1)
        self.gamma = require_number("gamma", gamma, 0, 1)
        self.epsilon = require_number("epsilon", epsilon, 0, 1)
        self.Q: dict[Label, Floats] = defaultdict(partial(np.zeros, len(self.actions)))
        self._random = np.random.default_rng(seed)

    def act(self, state: Label) -> tuple[Label, int]:
        """Return an action and its index: any with probability epsilon, else one of the best."""
        values = self._values(state)
        explores = self._random.random() < self.epsilon
        options = np.flatnonzero(explores | (values == values.max()))
        index = int(options[int(self._random.random() * len(options))])
        return self.actions[index], index

    def learn(
        self, state: Label, action: Label, reward: float, next_state: Label, done: bool
    ) -> None:
        """Q(s, a) <- Q(s, a) + alpha x (r + gamma x max over a' of Q(s', a') - Q(s, a)).

        `action` is the action itself, not its index. `done` means that the episode terminated;
        pass False if it only ran out of steps.
        """
        if action not in self.actions:
            raise BellmapError(
                f"{action!r} is not one of {self.actions}; pass the action, not its index"
            )
        future = 0.0 if done else self.get_state_value(next_state)
        target = require_number("reward", reward) + self.gamma * future
        values = self.Q[state] = self._values(state).copy()
        index = self.actions.index(action)
        values[index] += self.alpha * (target - values[index])

    def get_policy(self, state: Label) -> int:
        """Return the index of the first best action."""
        return int(self._values(state).argmax())

    def get_state_value(self, state: Label) -> float:
        """Return the max over a of Q(state, a)."""
        return float(self._values(state).max())

    def to_table(self, world: MDP | None = None) -> ValueTable:
        """Export what was learned, over the states of `world` or else over those in `Q`."""
        if world is None:
            return self._own_table()
        order = [world.space.find_action(action) for action in self.actions]
        if set(order) != set(range(world.n_actions)):
            raise BellmapError(
                f"the agent's actions are {self.actions}, but those of {world.name} are "
                f"{world.actions}"
            )
        rows = QTable.of(world, {state: self._values(state) for state in self.Q})
        # The agent maximises, whatever the world's objective.
        rewarded = dataclasses.replace(rows, mdp=world.replace(minimize=False))
        table = rewarded.greedy(order_of(world.space, self.actions))
        return dataclasses.replace(table, objective=world.objective, model=world)

    def _repr_html_(self) -> Any:
        return in_notebook(self) if self.Q else None

    def _own_table(self) -> ValueTable:
        if not self.Q:
            raise BellmapError("the agent has no Q-values yet; give the world that it acts in")
        n_states, n_actions = len(self.Q), len(self.actions)
        offsets = offsets_of(np.full(n_states, n_actions))
        pair_action = np.tile(np.arange(n_actions), n_states)
        space = Space(Labels(self.Q), Labels(self.actions), offsets, pair_action)
        scope = Scope(space, Objective(self.gamma), np.full(n_states, 1 / n_states), "agent")
        return ValueTable.greedy(scope, np.concatenate([self._values(state) for state in self.Q]))

    def _values(self, state: Label) -> Floats:
        """Read a row without adding it, so that looking at a state does not count as a visit."""
        try:
            row = self.Q.get(state, np.zeros(len(self.actions)))
        except TypeError:
            raise BellmapError(
                f"a state must be hashable, such as a tuple, not {state!r}"
            ) from None
        values = as_floats("a row of Q", row)
        if values.shape != (len(self.actions),) or np.isnan(values).any():
            raise BellmapError(
                f"Q[{state!r}] must hold {len(self.actions)} numbers, one per action"
            )
        return values
