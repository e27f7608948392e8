"""A policy as a list without keys, whose entries follow the order of the states.

An entry is an action, an action's position, or a row with a probability for each action.
"""

from collections.abc import Iterable
from numbers import Real
from typing import Any, cast

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap._util.spelling import label_text
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.sources.policies.choices import Choice
from bellmap.sources.policies.observed import in_state_order
from bellmap.sources.policies.order import Order


def numbers_are_positions(mdp: MDP) -> bool:
    """Whether a number in a policy is a position among the actions, and not an action's label.

    It is a label if some actions are whole numbers, such as -1 and 1, unless the actions are just
    their own positions.
    """
    whole_numbers = [name for name in map(label_text, mdp.actions) if name.lstrip("-").isdigit()]
    if not whole_numbers:
        return True
    return whole_numbers == list(map(str, range(mdp.n_actions)))


def as_list(entries: Iterable[Any]) -> list[Any]:
    """Return the entries as a list. An array or a tensor becomes nested lists of Python values."""
    if hasattr(entries, "shape"):
        return cast(list[Any], np.asarray(entries).tolist())
    return list(entries)


def are_drawn_rows(mdp: MDP, entries: list[Any]) -> bool:
    """Whether the entries are the rows of a drawn map, such as ["RRD", "URG"]."""
    if mdp.layout is None or len(entries) == mdp.n_states:
        return False
    n_rows = mdp.layout.shape[0]
    return len(entries) == n_rows and all(isinstance(row, str) for row in entries)


def one_entry_per_state(mdp: MDP, entries: list[Any]) -> list[Any]:
    """Return the states' entries, from a list that may be kept by cell or by observation."""
    if len(entries) != mdp.n_states or mdp.layout:
        array = np.asarray(entries, object)
        by_state = in_state_order(mdp, array)
        if by_state is not array:
            entries = by_state.tolist()
    if len(entries) != mdp.n_states:
        raise BellmapError(
            f"the policy has {len(entries):,} entries, but {mdp.name} has {mdp.n_states:,} states"
        )
    return entries


class EntryReader:
    """Reads each state's entry as a choice.

    Args:
        mdp: The model.
        entries: One entry for each state.
        order: The action that each position, or each column of probabilities, stands for.
        by_position: Whether numbers are positions, as `numbers_are_positions` says.
    """

    def __init__(self, mdp: MDP, entries: list[Any], order: Order, by_position: bool) -> None:
        self._states = mdp.states
        self._entries = entries
        self._actions = [mdp.actions[position] for position in order]
        self._n_actions = mdp.n_actions
        self._by_position = by_position

    def choice_in(self, state: Label) -> Choice:
        """Return the action of a state, or the probabilities of those that it can play."""
        entry = self._entries[self._states.index(state)]
        if isinstance(entry, list | np.ndarray):
            if len(entry) != self._n_actions:
                raise BellmapError(f"a row of probabilities must have {self._n_actions} entries")
            row = zip(self._actions, entry, strict=True)
            return {action: probability for action, probability in row if probability}
        if self._is_position(entry):
            return self._actions[int(entry)]
        return entry

    def depends_on_order(self) -> bool:
        """Whether any entry is a row or a position, so that another order could change it."""
        return any(
            isinstance(entry, list | np.ndarray) or self._is_position(entry)
            for entry in self._entries
        )

    def _is_position(self, entry: object) -> bool:
        return self._by_position and isinstance(entry, Real) and entry in range(self._n_actions)
