"""The interface between a tabular learner and the engine that runs it.

Before a run, the engine calls the learner's `algorithm` method with a `Setup`. The learner answers
with an `Algorithm`: its update rule, and the memory and settings that the rule needs.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.model.labels import Label, Labels
from bellmap.model.objective import Objective

if TYPE_CHECKING:
    from bellmap.learning.approximation import Approximation
    from bellmap.learning.rules.learner_state import LearnerState, Step

# An update rule, which is called as `rule(learner, step, *settings)`.
Rule = Callable[..., None]


@dataclass(frozen=True, eq=False)
class Setup:
    """What a learner knows before its first step. Nothing here comes from rewards or outcomes."""

    n_states: int
    """The states that there is room for. A live environment may show fewer."""
    n_pairs: int
    """The pairs of those states, terminal ones included."""
    q: Floats
    """Per pair: where Q starts."""
    visits: Ints
    """Per pair: its visits in the run that this one continues."""
    offsets: Ints
    """State `s` has the pairs `offsets[s]:offsets[s + 1]`."""
    legal: Flags | None
    """Per pair: whether its state's latest action mask allows it. A model has no masks."""
    objective: Objective
    episode_limit: int
    """No episode has more steps."""
    max_steps: int
    """The run has no more steps."""
    has_default_budget: bool
    """Whether the user left the budget open, and so asks only for a good policy at the end."""
    seed: int
    actions: Labels
    is_model: bool
    """Whether every state is known beforehand, and `actions_of` is empty for a terminal one."""
    label_of: Callable[[int], Label]
    """Returns the label of a state that has been seen."""
    actions_of: Callable[[int], list[Label]]
    """Returns the action of each pair of a state."""
    approximation: "Approximation | None" = None
    """The features and the first weights of Q, if it is not a table."""

    @property
    def n_weights(self) -> int:
        """How many numbers Q is made of."""
        if self.approximation is None:
            return self.n_pairs
        return len(self.approximation.weights)


@dataclass(frozen=True, eq=False)
class Scheme:
    """A way to explore, ready for one run. Its functions are compiled into the loop."""

    choose: "Callable[[LearnerState, int], int]"
    """Returns the pair to play in a state."""
    observe: "Callable[[LearnerState, Step], None] | None" = None
    """Is shown each step after the rule, if the scheme learns anything itself."""
    memory: Any = None
    """What both functions find in `learner.scheme_memory`."""


@dataclass(frozen=True, eq=False)
class Algorithm:
    """An update rule, ready for one run. Most learners need only the first four fields."""

    rule: Rule
    """Is compiled into the loop, and called after each step as `rule(learner, step, *settings)`."""
    memory: Any = None
    """What the rule finds in `learner.memory`: an array, a record, or a named tuple of those."""
    settings: tuple[Any, ...] = ()
    """The rule's further arguments. Other values of the same types need no new compilation."""
    looks_ahead: bool = False
    """Whether the rule reads `step.next_pair`, which must then be chosen before the update."""
    scheme: Scheme | None = None
    """Its own way to choose actions. Without one, the learner's settings say how to explore."""
    refresh_q: "Callable[[LearnerState], Floats | None] | None" = None
    """Brings `learner.q` up to date before it is read, if the rule itself does not.

    If the policy is not greedy in Q, it returns the numbers, one per pair, that it is greedy in.
    With features, it returns their weights.
    """
    raise_failure: Callable[[], None] | None = None
    """Raises whatever went wrong in Python code that the loop called."""
    has_estimate: Callable[[], Flags] | None = None
    """Flags the pairs that it has learned anything about, if playing one is not enough."""
    reported_settings: Mapping[str, Any] = field(default_factory=dict)
    """Entries for `run.settings`, such as the values that it took for settings left at None."""
