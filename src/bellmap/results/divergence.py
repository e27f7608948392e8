"""What a run gives in place of a result when its values grow without bound."""

from dataclasses import dataclass
from typing import Any

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.model.objective import Objective


@dataclass(frozen=True, eq=False)
class DivergenceCurve:
    """How the values of a run with features grew. `plot` draws it.

    Attributes:
        name: The name of the model or the environment.
        objective: What the run was to learn.
        learner: The learner's name.
        steps: The steps at each checkpoint, up to the last at which the values were finite.
        largest_values: At each checkpoint, the largest size of a value.
        largest_possible: The largest size that the rewards and the first values could explain.
        weights: An array of checkpoints x features x actions, or None if it would be very large.
            An estimate of state values has no axis for the actions.
    """

    name: str
    objective: Objective
    learner: str
    steps: Ints
    largest_values: Floats
    largest_possible: float
    weights: Floats | None


class DivergenceError(BellmapError):
    """A run with features whose values grew far beyond anything that its rewards could explain.

    Bootstrapping with features can diverge if it is off-policy, however small the step size is
    (Sutton and Barto, section 11.3). A step size that is too large does the same.

    Args:
        message: What happened, and what would help.
        curve: The growth of the values and of the weights, which `plot` draws.

    Example:
        >>> import bellmap as bm
        >>> mdp = bm.from_table([("home", "stay", "home", 1, 1)], gamma=0.5)
        >>> try:
        ...     bm.learn(mdp, bm.Sarsa(alpha=1, features=lambda state: [10]), steps=100)
        ... except bm.DivergenceError as error:
        ...     print(error.curve.largest_possible)
        2.0
    """

    def __init__(self, message: str, curve: DivergenceCurve) -> None:
        super().__init__(message)
        self.curve = curve

    def __reduce__(self) -> tuple[Any, ...]:
        # Without this, the error could not be sent back from another process.
        return type(self), (str(self), self.curve)
