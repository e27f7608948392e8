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
    about: str
    credit: str

    def build(self) -> "MDP":
        """Return the model."""
        from bellmap.catalog import textbook

        mdp: MDP = getattr(textbook, self.name.replace("-", "_"))()
        return mdp.replace(name=self.name)


EXAMPLES = {
    example.name: example
    for example in (
        Example(
            "jump-grid",
            "5x5 grid with two cells that pay and teleport; gamma 0.9",
            f"{_SUTTON_BARTO}, figures 3.2 and 3.5",
        ),
        Example(
            "corner-grid",
            "4x4 grid with exits in two corners, -1 a move; gamma 1",
            f"{_SUTTON_BARTO}, figure 4.1",
        ),
        Example(
            "car-rental",
            "Jack moves cars between two lots overnight; gamma 0.9",
            f"{_SUTTON_BARTO}, example 4.2",
        ),
        Example(
            "gambler",
            "Stake on a coin that wins with 0.4, to reach 100; gamma 1",
            f"{_SUTTON_BARTO}, example 4.3",
        ),
        Example(
            "windy-grid",
            "7x10 grid with an upward wind, -1 a move; gamma 1",
            f"{_SUTTON_BARTO}, example 6.5",
        ),
        Example(
            "dyna-maze",
            "6x9 maze that pays 1 at the goal; gamma 0.95",
            f"{_SUTTON_BARTO}, example 8.1",
        ),
        Example(
            "russell-norvig",
            "The slippery 4x3 world with exits of +1 and -1; gamma 1",
            "Russell and Norvig, Artificial Intelligence: A Modern Approach, chapter 17",
        ),
        Example(
            "river-swim",
            "Six states against a current, with the prize at the far end; gamma 0.99",
            "Strehl and Littman's RiverSwim, as Osband, Russo and Van Roy (2013) state it",
        ),
        Example(
            "forest",
            "Cut a forest, or let it age and risk fire; gamma 0.9",
            "the forest management example of INRA's MDP Toolbox",
        ),
        Example(
            "inventory",
            "Order stock against random demand; horizon 3",
            "Puterman, Markov Decision Processes, section 3.2",
        ),
    )
}
