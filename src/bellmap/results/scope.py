"""What a value table needs to know about a task that has no model."""

from dataclasses import dataclass

from bellmap._util.arrays import Floats
from bellmap.model.labels import Labels
from bellmap.model.layout import Layout
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective
from bellmap.model.space import Space


@dataclass(frozen=True)
class Scope:
    """A task without its transitions and rewards, such as an environment that is learned live.

    Its attributes have the same names as those of an `MDP`, so that code can take either.

    Attributes:
        space: The states, the actions and the pairs.
        objective: What is maximised or minimised.
        start: The probability of starting in each state.
        name: The name to show in titles and messages.
    """

    space: Space
    objective: Objective
    start: Floats
    name: str

    @property
    def states(self) -> Labels:
        """Every state, in the order of all arrays."""
        return self.space.states

    @property
    def actions(self) -> Labels:
        """Every action that some state has."""
        return self.space.actions

    @property
    def n_states(self) -> int:
        """The number of states."""
        return len(self.space.states)

    @property
    def n_actions(self) -> int:
        """The number of distinct actions."""
        return len(self.space.actions)

    @property
    def layout(self) -> Layout | None:
        """The map of the states, if they have one."""
        return self.space.layout


# The task that a value table describes, with or without a model.
Domain = MDP | Scope
