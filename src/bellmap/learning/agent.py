"""Q-learning in plain Python, to drive from your own loop."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from bellmap._util.arrays import Floats, as_floats, offsets_of
from bellmap._util.errors import BellmapError, require_number
from bellmap._util.keywords import with_keyword_hints
from bellmap._util.notebook import in_notebook
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.space import Space
from bellmap.results.scope import Scope
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.order import order_of
from bellmap.sources.policies.q_table import QTable


class QLearningAgent:
    """An epsilon-greedy Q-learner over any hashable states, which your own loop drives.

    Call `act` to choose an action, and `learn` with what followed. The update is Watkins' (1989);
    see Sutton and Barto, section 6.5. To have bellmap run the loop, use `learn` with `QLearning`.

    Args:
        actions: The actions, which are the same in every state. They must be distinct and hashable.
        alpha: The step size, from 0 to 1.
        gamma: The discount, from 0 to 1.
        epsilon: The chance of a random action, from 0 to 1.
        seed: The seed of the agent's random choices. With None, they differ every time.

    Attributes:
        Q: For each state, an array with a value for each of `actions`. A row starts at zeros, and
            can be assigned. So can `alpha`, `gamma` and `epsilon`, as when epsilon should decay.

    Raises:
        BellmapError: If there are no actions, an action is repeated, or a number is out of range.

    Example:
        >>> import bellmap as bm
        >>> agent = bm.QLearningAgent(["left", "right"], alpha=0.5, gamma=0.9, seed=0)
        >>> agent.learn(1, "right", reward=1, next_state=2, done=True)
        >>> agent.learn(0, "right", reward=0, next_state=1, done=False)
        >>> agent.Q[0].round(3).tolist()
        [0.0, 0.225]
    """

    @with_keyword_hints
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
        has_repeats = len(set(self.actions)) < len(self.actions)
        if not self.actions or has_repeats:
            raise BellmapError(f"actions must be distinct, and at least one: {self.actions}")
        self.alpha = require_number("alpha", alpha, 0, 1)
        self.gamma = require_number("gamma", gamma, 0, 1)
        self.epsilon = require_number("epsilon", epsilon, 0, 1)
        # A partial can be pickled with the agent, which a lambda cannot.
        self.Q: dict[Label, Floats] = defaultdict(partial(np.zeros, len(self.actions)))
        self._random = np.random.default_rng(seed)

    def act(self, state: Label) -> tuple[Label, int]:
        """Choose any action with the chance epsilon, and otherwise one of the best, at random.

        Args:
            state: The state to act in.

        Returns:
            The action, and its index in `actions`.

        Raises:
            BellmapError: If the state is not hashable, or its row of `Q` is malformed.

        Example:
            >>> import bellmap as bm
            >>> agent = bm.QLearningAgent(["left", "right"], epsilon=0)
            >>> agent.Q["hall"] = [0.0, 1.0]
            >>> agent.act("hall")
            ('right', 1)
        """
        q_values = self._q_values(state)
        if self._random.random() < self.epsilon:
            candidates = np.arange(len(q_values))
        else:
            candidates = np.flatnonzero(q_values == q_values.max())
        position = int(self._random.random() * len(candidates))
        index = int(candidates[position])
        return self.actions[index], index

    def learn(
        self, state: Label, action: Label, reward: float, next_state: Label, done: bool
    ) -> None:
        """Update Q from one step.

            Q(s, a) += alpha x (r + gamma x max over a' of Q(s', a') - Q(s, a))

        Args:
            state: The state s in which the action was taken.
            action: The action a itself, and not its index.
            reward: The reward r that followed.
            next_state: The state s' that followed.
            done: Whether the episode terminated, so that the target is r alone. Pass False if it
                only ran out of steps.

        Raises:
            BellmapError: If the action is not one of `actions`, the reward is not a finite number,
                a state is not hashable, or its row of `Q` is malformed.

        Example:
            >>> import bellmap as bm
            >>> agent = bm.QLearningAgent([-1, 1], alpha=0.5)
            >>> agent.learn(4, 1, reward=1, next_state=5, done=True)
            >>> agent.Q[4].tolist()
            [0.0, 0.5]
        """
        if action not in self.actions:
            raise BellmapError(
                f"{action!r} is not one of {self.actions}; pass the action, not its index"
            )
        future = 0.0 if done else self.get_state_value(next_state)
        target = require_number("reward", reward) + self.gamma * future
        # The row is copied, because the user may have assigned one array to several states.
        q_values = self._q_values(state).copy()
        index = self.actions.index(action)
        q_values[index] += self.alpha * (target - q_values[index])
        self.Q[state] = q_values

    def get_policy(self, state: Label) -> int:
        """Find the greedy action in a state.

        Args:
            state: Any state, whether it has been seen or not.

        Returns:
            The index in `actions` of the first action with the highest Q-value.

        Raises:
            BellmapError: If the state is not hashable, or its row of `Q` is malformed.

        Example:
            >>> import bellmap as bm
            >>> agent = bm.QLearningAgent(["left", "right"])
            >>> agent.Q["hall"] = [0.2, 0.7]
            >>> agent.get_policy("hall")
            1
        """
        return int(self._q_values(state).argmax())

    def get_state_value(self, state: Label) -> float:
        """Find the value of a state under the greedy policy.

        Args:
            state: Any state, whether it has been seen or not.

        Returns:
            The max over a of Q(state, a), which is 0 for a state that is not in `Q`.

        Raises:
            BellmapError: If the state is not hashable, or its row of `Q` is malformed.

        Example:
            >>> import bellmap as bm
            >>> agent = bm.QLearningAgent(["left", "right"])
            >>> agent.Q["hall"] = [0.2, 0.7]
            >>> agent.get_state_value("hall"), agent.get_state_value("attic")
            (0.7, 0.0)
        """
        return float(self._q_values(state).max())

    def to_table(self, world: MDP | None = None) -> ValueTable:
        """Export what has been learned, in the form that results have.

        Args:
            world: The model that the agent acts in. The table then has all of that model's states.
                Without it, the table has the states in `Q`.

        Returns:
            The Q-values, with a policy that plays the highest of them.

        Raises:
            BellmapError: If the agent's actions or states are not those of `world`, or if there is
                no `world` and `Q` is empty.

        Example:
            >>> import bellmap as bm
            >>> agent = bm.QLearningAgent(["left", "right"])
            >>> agent.Q["hall"] = [0.2, 0.7]
            >>> agent.to_table().V.tolist()
            [0.7]
        """
        if world is None:
            return self._table_without_world()
        action_positions = {world.space.find_action(action) for action in self.actions}
        if action_positions != set(range(world.n_actions)):
            raise BellmapError(
                f"the agent's actions are {self.actions}, but those of {world.name} are "
                f"{world.actions}"
            )
        rows = {state: self._q_values(state) for state in self.Q}
        q_table = QTable.of(world, rows)
        # The agent plays its highest Q-value, even in a world whose objective is to minimise.
        q_table = dataclasses.replace(q_table, mdp=world.replace(minimize=False))
        table = q_table.greedy(order_of(world.space, self.actions))
        return dataclasses.replace(table, objective=world.objective, model=world)

    def __repr__(self) -> str:
        settings = f"alpha {self.alpha}, gamma {self.gamma}, epsilon {self.epsilon}"
        return f"<QLearningAgent ({settings}); states seen: {len(self.Q):,}>"

    def _repr_html_(self) -> Any:
        """Draw the agent in a notebook. While `Q` is empty, None asks for plain text."""
        if not self.Q:
            return None
        return in_notebook(self)

    def _table_without_world(self) -> ValueTable:
        """Return a table over the states in `Q`, each of which has every action."""
        if not self.Q:
            raise BellmapError("the agent has no Q-values yet; give the world that it acts in")
        n_states = len(self.Q)
        n_actions = len(self.actions)
        space = Space(
            states=Labels(self.Q),
            actions=Labels(self.actions),
            pair_offsets=offsets_of(np.full(n_states, n_actions)),
            pair_action=np.tile(np.arange(n_actions), n_states),
        )
        uniform_start = np.full(n_states, 1 / n_states)
        scope = Scope(space, Objective(self.gamma), start=uniform_start, name="agent")
        pair_values = np.concatenate([self._q_values(state) for state in self.Q])
        return ValueTable.greedy(scope, pair_values)

    def _q_values(self, state: Label) -> Floats:
        """Return a state's row of `Q`, checked because the user may have assigned it.

        A missing row is not added, so that looking at a state does not count as a visit.
        """
        n_actions = len(self.actions)
        try:
            row = self.Q.get(state, np.zeros(n_actions))
        except TypeError:
            raise BellmapError(
                f"a state must be hashable, such as a tuple, not {state!r}"
            ) from None
        q_values = as_floats("a row of Q", row)
        if q_values.shape != (n_actions,) or np.isnan(q_values).any():
            raise BellmapError(f"Q[{state!r}] must hold {n_actions} numbers, one per action")
        return q_values
