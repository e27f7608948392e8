"""The named examples. Listing them loads nothing heavy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bellmap.model.mdp import MDP

_SUTTON_BARTO = "Sutton and Barto, Reinforcement Learning: An Introduction, 2nd edition"


@dataclass(frozen=True)
class Example:
    """A named model, and the book that it comes from."""

    name: str
    """The name for `load`. With underscores for hyphens, it names a function in `textbook`."""
    about: str
    """A description of one line."""
    credit: str
    """Where the problem was published."""

    def build(self) -> "MDP":
        """Return the model."""
        from bellmap.catalog import textbook

        make_model = getattr(textbook, self.name.replace("-", "_"))
        mdp: MDP = make_model()
        return mdp.replace(name=self.name)


_EXAMPLES_IN_ORDER = (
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
        name="windy-grid",
        about="7x10 grid with an upward wind, -1 a move; gamma 1",
        credit=f"{_SUTTON_BARTO}, example 6.5",
    ),
    Example(
        name="dyna-maze",
        about="6x9 maze that pays 1 at the goal; gamma 0.95",
        credit=f"{_SUTTON_BARTO}, example 8.1",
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
