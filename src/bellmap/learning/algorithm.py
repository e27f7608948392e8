"""What a tabular learner hands to the loop, and all that it is told in return."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.model.labels import Label, Labels
from bellmap.model.objective import Objective

if TYPE_CHECKING:
    from bellmap.learning.rules.learner_state import LearnerState, Step

Rule = Callable[..., None]


@dataclass(frozen=True, eq=False)
class Setup:
    """What a learner knows before its first step. Nothing here comes from rewards or outcomes."""

    n_states: int
    n_pairs: int
    q: Floats
    """Per pair: where Q starts."""
    visits: Ints
    """Per pair: its visits in the run that this one continues."""
    offsets: Ints
    """State `s` has the pairs `offsets[s]:offsets[s + 1]`."""
    legal: Flags | None
    """Per pair: whether its state's latest action mask allows it."""
    objective: Objective
    episode_limit: int
    most_steps: int
    seed: int
    actions: Labels
    is_model: bool
    """Whether every state is known beforehand, and `actions_of` is empty for a terminal one."""
    label_of: Callable[[int], Label]
    """Names a state that has been met."""
    actions_of: Callable[[int], list[Label]]
    """Names the action of each of its pairs."""


@dataclass(frozen=True, eq=False)
class Scheme:
    """A way to explore, ready for one run."""

    choose: "Callable[[LearnerState, int], int]"
    observe: "Callable[[LearnerState, Step], None] | None" = None
    memory: Any = None


@dataclass(frozen=True, eq=False)
class Algorithm:
    """An update rule, ready for one run. It is called as `rule(learner, step, *settings)`."""

    rule: Rule
    memory: Any = None
    settings: tuple[Any, ...] = ()
    looks_ahead: bool = False
    """Whether the rule needs the next action before it can update."""
    scheme: Scheme | None = None
    """Its own way to choose actions, if it has one."""
    conclude: "Callable[[LearnerState], Floats | None] | None" = None
    """Brings Q up to date. If the policy is not greedy in Q, it returns what it is greedy in."""
    check: Callable[[], None] | None = None
    """Raises whatever went wrong in Python code that the loop called."""
    has_estimate: Callable[[], Flags] | None = None
    """Flags the pairs that it has learned anything about, if playing one is not enough."""
    used: Mapping[str, Any] = field(default_factory=dict)
    """The values that it took for settings left at None."""
