"""Cutting users' labels short, so that those which differ still look different."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from bellmap._util.spelling import escape_controls, label_text
from bellmap.model.layout import Chart
from bellmap.model.space import Space

# Every cell of a chart is as wide as the widest, so an action gets this many characters there.
_SYMBOL_WIDTH = 7
# A name that is cut in the middle keeps one part in this many of its width for its beginning.
_WIDTH_PER_HEAD = 4
# Room is kept for the first character that differs, and for the mark of a second cut.
_SHOWN_AFTER_DIFFERENCE = 2
# A legend explains all the actions that are amounts at once, under this name.
ANY_AMOUNT = "a number N"
_WORD = re.compile(r"[^\W_]+")


class Shortened(str):
    """A label that was cut short. A view with room for all of it, such as a page, shows `whole`."""

    whole: str


def whole(text: str) -> str:
    """Return a text as it was before any cut."""
    return text.whole if isinstance(text, Shortened) else text


def _cut_from(text: str, whole_text: str) -> Shortened:
    cut = Shortened(text)
    cut.whole = whole_text
    return cut


def shortened(text: str, width: int) -> str:
    """Return a label with its control characters made visible, cut to `width` characters."""
    text = escape_controls(text)
    if len(text) <= width:
        return text
    return _cut_from(text[: width - 1] + "…", whole(text))


def shortened_apart(texts: Sequence[str], width: int) -> list[str]:
    """Cut labels to `width` characters, keeping the part that tells each from the others.

    Labels that would look alike even so are left whole.
    """
    names = [escape_controls(whole(text)) for text in texts]
    if all(len(name) <= width for name in names):
        return names
    n_shared = dict.fromkeys(names, 0)
    for name, following in itertools.pairwise(sorted(n_shared)):
        n_shared[following] = _shared_length(name, following)
        n_shared[name] = max(n_shared[name], n_shared[following])
    cuts = {name: _cut_around(name, position, width) for name, position in n_shared.items()}
    counts = Counter(cuts.values())
    return [cuts[name] if counts[cuts[name]] == 1 else name for name in names]


def _shared_length(text: str, other: str) -> int:
    """Count the characters with which two texts begin alike."""
    for position, (letter, other_letter) in enumerate(zip(text, other, strict=False)):
        if letter != other_letter:
            return position
    return min(len(text), len(other))


def _cut_around(name: str, position: int, width: int) -> str:
    """Cut a name so that the character at `position` shows, with its word if there is room."""
    if len(name) <= width or position < width - 1:
        return shortened(name, width)
    head = name[: width // _WIDTH_PER_HEAD]
    room = width - len(head) - 1
    # The word before the difference says what differs, as "shelf" does in "shelf 12".
    last_space = max(0, name.rfind(" ", 0, position))
    word_start = name.rfind(" ", 0, last_space) + 1
    first = max(word_start, position + _SHOWN_AFTER_DIFFERENCE - room)
    return _cut_from(f"{head}…{shortened(name[first:], room)}", name)


def short_action_name(space: Space, action: int, width: int) -> str:
    """Name the action at a position in about `width` characters, unlike any other action."""
    name = escape_controls(space.action_name(action))
    if len(name) <= width:
        return name
    return shortened_apart(_action_names(space), width)[action]


def action_symbols(space: Space, chart: Chart) -> list[str]:
    """Return what stands for each action in a cell of a chart. No two are the same."""
    if chart.symbols:
        return list(chart.symbols)
    for symbols in _possible_symbols(space):
        are_distinct = len(set(symbols)) == len(symbols)
        if are_distinct and all(0 < len(symbol) <= _SYMBOL_WIDTH for symbol in symbols):
            return symbols
    return [f"#{number}" for number in range(1, len(space.actions) + 1)]


def symbol_meanings(space: Space, chart: Chart) -> dict[str, str]:
    """Return the name behind each of a chart's symbols that is not itself the name."""
    names = _action_names(space)
    symbols = action_symbols(space, chart)
    meanings = {
        symbol: name for symbol, name in zip(symbols, names, strict=False) if symbol != name
    }
    if meanings and space.action_amounts and symbols == _amounts_as_text(space):
        _, before, after = space.action_amounts
        return {ANY_AMOUNT: escape_controls(f'stands for "{before}N{after}"')}
    if len(meanings) > 1 and space.action_names and not space.has_coded_actions:
        # Each name spells out its symbol in the same way, so one example explains them all.
        symbol, name = meanings.popitem()
        return {symbol: f'stands for "{name}", and so on'}
    return meanings


def _possible_symbols(space: Space) -> Iterator[list[str]]:
    """Yield ways to abbreviate all the actions, the most readable first."""
    names = _action_names(space)
    yield names
    if space.action_amounts:
        yield _amounts_as_text(space)
    yield [shortened(name, _SYMBOL_WIDTH) for name in names]
    words = [_WORD.findall(name) or [name] for name in names]
    yield [shortened(parts[-1], _SYMBOL_WIDTH) for parts in words]
    yield [escape_controls(label_text(action)) for action in space.actions]
    yield ["".join(part[:1] for part in parts) for parts in words]


def _action_names(space: Space) -> list[str]:
    return [escape_controls(space.action_name(action)) for action in range(len(space.actions))]


def _amounts_as_text(space: Space) -> list[str]:
    assert space.action_amounts is not None
    amounts, _, _ = space.action_amounts
    return [f"{amount:g}" for amount in amounts]
