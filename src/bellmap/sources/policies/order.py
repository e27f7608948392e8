"""Which action an unnamed column, or an action's number, stands for."""

from collections.abc import Iterable

from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label
from bellmap.model.layout import DIRECTIONS
from bellmap.model.space import Space

# For each column, the position of its action.
Order = tuple[int, ...]
Actions = str | Iterable[Label] | None

_USUAL_ORDERS = {
    "Gymnasium's FrozenLake": ("left", "down", "right", "up"),
    "Gymnasium's CliffWalking": ("up", "right", "down", "left"),
    "bellmap's maps": tuple(DIRECTIONS),
}


def order_of(space: Space, actions: Actions) -> Order:
    """Return the order that `actions` lists, or by default the model's own."""
    own = tuple(range(len(space.actions)))
    if actions is None:
        return own
    listed = (
        [name.strip() for name in actions.split(",")] if isinstance(actions, str) else [*actions]
    )
    found = tuple(at for name in listed if (at := space.find_action(name)) is not None)
    if len(found) < len(listed) or sorted(found) != list(own):
        given = ", ".join(map(str, listed))
        raise BellmapError(f"actions must list each of {spelled(space, own)} once, not {given}")
    return found


def spelled(space: Space, order: Order) -> str:
    """Return an order as `--actions` takes it."""
    return ",".join(map(space.action_name, order[:12])) + ",..." * (len(order) > 12)


def other_orders(space: Space) -> dict[str, Order]:
    """Return the other orders in which a map's four moves are often listed, by who does so."""
    if space.layout is None or set(space.layout.directions) != set(DIRECTIONS.values()):
        return {}
    orders = {whose: order_of(space, names) for whose, names in _USUAL_ORDERS.items()}
    return {whose: order for whose, order in orders.items() if order != order_of(space, None)}
