"""The named examples. Listing them loads nothing heavy."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bellmap.model.mdp import MDP

_SUTTON_BARTO = "Sutton and Barto, Reinforcement Learning: An Introduction, 2nd edition"


@dataclass(frozen=True)
class Example:
    """A named model, and the book that it comes from."""

    name: str
    """The name for `load`."""
    about: str
    """A description of one line."""
    credit: str
    """Where the problem was published."""
    function: str | None = None
    """The `module:function` of this package that makes it. By default that is in `textbook`, and
    has the example's name with underscores for hyphens."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """What the function is called with, unless the user's options say otherwise."""

    @property
    def options(self) -> set[str]:
        """The names of the example's own options."""
        return set(inspect.signature(self._make_model).parameters)

    def build(self, **options: Any) -> "MDP":
        """Return the model."""
        mdp = self._make_model(**{**self.arguments, **options})
        return mdp.replace(name=self.name)

    @property
    def _make_model(self) -> "Callable[..., MDP]":
        function = self.function or f"textbook:{self.name.replace('-', '_')}"
        make_model: Callable[..., MDP] = resolve_name(f"bellmap.catalog.{function}")
        return make_model


_EXAMPLES_IN_ORDER = (
    Example(
        name="bandit",
        about="Ten arms with normal rewards of variance 1; each pull is an episode",
        credit=f"{_SUTTON_BARTO}, section 2.3, with fixed means",
        function="textbook:ten_armed_bandit",
    ),
    Example(
        name="jump-grid",
        about="5x5 grid with two cells that pay and teleport; gamma 0.9",
        credit=f"{_SUTTON_BARTO}, figures 3.2 and 3.5",
    ),
    Example(
        name="corner-grid",
        about="4x4 grid with exits in two corners, -1 a move; gamma 1",
        credit=f"{_SUTTON_BARTO}, figure 4.1",
    ),
    Example(
        name="car-rental",
        about="Jack moves cars between two lots overnight; gamma 0.9",
        credit=f"{_SUTTON_BARTO}, example 4.2",
    ),
    Example(
        name="gambler",
        about="Stake on a coin that wins with 0.4, to reach 100; gamma 1",
        credit=f"{_SUTTON_BARTO}, example 4.3",
    ),
    Example(
        name="infinite-variance",
        about="One state on which ordinary importance sampling has infinite variance; gamma 1",
        credit=f"{_SUTTON_BARTO}, example 5.5",
    ),
    Example(
        name="racetrack",
        about="Drive round a right turn in the fewest steps; gamma 1",
        credit=f"{_SUTTON_BARTO}, exercise 5.12, on another track",
        function="racetrack:racetrack",
    ),
    Example(
        name="random-walk",
        about="Five states in a line, with 1 for leaving on the right; gamma 1",
        credit=f"{_SUTTON_BARTO}, example 6.2",
    ),
    Example(
        name="random-walk-19",
        about="19 states in a line, with -1 on the left and 1 on the right; gamma 1",
        credit=f"{_SUTTON_BARTO}, example 7.1",
        function="textbook:random_walk",
        arguments={"n": 19, "left_reward": -1},
    ),
    Example(
        name="random-walk-1000",
        about="1,000 states, jumps of up to 100, -1 on the left and 1 on the right; gamma 1",
        credit=f"{_SUTTON_BARTO}, example 9.1",
        function="textbook:random_walk",
        arguments={"n": 1000, "jump": 100, "left_reward": -1},
    ),
    Example(
        name="windy-grid",
        about="7x10 grid with an upward wind, -1 a move; gamma 1",
        credit=f"{_SUTTON_BARTO}, example 6.5",
    ),
    Example(
        name="maximization-bias",
        about="Noisy rewards make a losing move look good to Q-learning; gamma 1",
        credit=f"{_SUTTON_BARTO}, example 6.7",
    ),
    Example(
        name="dyna-maze",
        about="6x9 maze that pays 1 at the goal; gamma 0.95",
        credit=f"{_SUTTON_BARTO}, example 8.1",
    ),
    Example(
        name="blocking-maze",
        about="6x9 maze whose short way is about to close; gamma 0.95",
        credit=f"{_SUTTON_BARTO}, example 8.2",
    ),
    Example(
        name="shortcut-maze",
        about="6x9 maze in which a shorter way is about to open; gamma 0.95",
        credit=f"{_SUTTON_BARTO}, example 8.3",
    ),
    Example(
        name="mountain-car",
        about="Rock a weak car out of a valley, on a grid of 171 x 141 states, -1 a move; gamma 1",
        credit=f"{_SUTTON_BARTO}, example 10.1",
    ),
    Example(
        name="baird",
        about="Seven states, all worth 0, on which off-policy linear TD diverges; gamma 0.99",
        credit=f"Baird's counterexample, as in {_SUTTON_BARTO}, figure 11.1",
    ),
    Example(
        name="short-corridor",
        about="Three states, of which the second swaps left and right, -1 a move; gamma 1",
        credit=f"{_SUTTON_BARTO}, example 13.1",
    ),
    Example(
        name="russell-norvig",
        about="The slippery 4x3 world with exits of +1 and -1; gamma 1",
        credit="Russell and Norvig, Artificial Intelligence: A Modern Approach, chapter 17",
    ),
    Example(
        name="river-swim",
        about="Six states against a current, with the prize at the far end; gamma 0.99",
        credit="Strehl and Littman's RiverSwim, as Osband, Russo and Van Roy (2013) state it",
    ),
    Example(
        name="forest",
        about="Cut a forest, or let it age and risk fire; gamma 0.9",
        credit="the forest management example of INRA's MDP Toolbox",
    ),
    Example(
        name="inventory",
        about="Order stock against random demand; horizon 3",
        credit="Puterman, Markov Decision Processes, section 3.2",
    ),
)
EXAMPLES = {example.name: example for example in _EXAMPLES_IN_ORDER}
