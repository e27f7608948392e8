"""Which action an unnamed column, or an action's number, stands for."""

from collections.abc import Iterable

from bellmap._util.errors import BellmapError
from bellmap.model.labels import Label
from bellmap.model.layout import DIRECTIONS
from bellmap.model.space import MAX_ACTIONS_LISTED, Space

# For each column or number, the position of its action among the model's.
Order = tuple[int, ...]
# An order as a user gives it: a list of actions, or text such as "left,right", or None.
Actions = str | Iterable[Label] | None


_USUAL_ORDERS = {
    "Gymnasium's FrozenLake": ("left", "down", "right", "up"),
    "Gymnasium's CliffWalking": ("up", "right", "down", "left"),
    "bellmap's maps": tuple(DIRECTIONS),
}


def order_of(space: Space, actions: Actions) -> Order:
    """Return the order that `actions` lists, or by default the model's own."""
    model_order = tuple(range(len(space.actions)))
    if actions is None:
        return model_order
    if isinstance(actions, str):
        names = [name.strip() for name in actions.split(",")]
    else:
        names = list(actions)

    positions = map(space.find_action, names)
    order = tuple(position for position in positions if position is not None)
    if len(order) < len(names) or sorted(order) != list(model_order):
        listed_names = ", ".join(map(str, names))
        raise BellmapError(
            f"actions must list each of {order_as_text(space, model_order)} once, "
            f"not {listed_names}"
        )
    return order


def order_as_text(space: Space, order: Order) -> str:
    """Return an order as `--actions` takes it, for a message. A long one is cut short."""
    names = [space.action_name(action) for action in order[:MAX_ACTIONS_LISTED]]
    if len(order) > MAX_ACTIONS_LISTED:
        names.append("...")
    return ",".join(names)


def other_orders(space: Space) -> dict[str, Order]:
    """Return the other orders in which a map's four moves are often listed, by who does so."""
    if space.layout is None or set(space.layout.directions) != set(DIRECTIONS.values()):
        return {}
    model_order = order_of(space, None)
    orders = {user: order_of(space, names) for user, names in _USUAL_ORDERS.items()}
    return {user: order for user, order in orders.items() if order != model_order}
