"""Works out the variables that states are made of, such as an age and a condition.

Rules, charts and exports use them to speak of "age 3" instead of a label. They are read from the
labels, which may be tuples, texts such as "2,3" or "age 3", or the cells of a map. They only
describe states, and never change a value or a policy.
"""

import math
import numbers
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.model.labels import Label
from bellmap.model.layout import Layout
from bellmap.model.product import Product

# The next three figures were chosen by judgement. Each allows for a few special states, such as
# "done", without reading a pattern into labels that have none.
# Labels are split into several variables only if this share has the same number of parts.
_MIN_SHARE_WITH_USUAL_PARTS = 0.6
# A variable is numeric if at most this share of its distinct values are not numbers.
_MAX_SHARE_OF_WORDS = 0.25
# Fewer labels than this, such as "plan 1" and "plan 2", are taken as names and not as a scale.
_MIN_LABELS_FOR_A_SCALE = 4

# This matches a whole number that may have commas between its thousands.
_NUMBER_WITH_COMMAS = re.compile(r"-?\d{1,3}(,\d{3})*")
# "1,200" may also be a tuple. One label without a comma, or like "1,050", shows that it is not.
_CANNOT_BE_A_TUPLE = re.compile(r",0\d\d|^[^,]*$")
# The groups are the name and the number in a label such as "age 3" or "stock_level=5".
_NAME_AND_NUMBER = re.compile(r"([^\W\d_]{2,}(?: [^\W\d_]+)*)[ _=](-?\d+(?:\.\d+)?)")

# The parts of one label, without any nesting.
_Parts = tuple[Label, ...]


class Variable(NamedTuple):
    """One part of the states' labels."""

    name: str
    values: Sequence[Label]
    """Its distinct values. Numbers rise, and anything else keeps the order of the states."""
    codes: Ints
    """Per state: the position of its value, or -1 if its label has no such part."""

    @property
    def amounts(self) -> Floats | None:
        """The values as an array, or None if they are not all numbers."""
        if not all(isinstance(value, numbers.Real) for value in self.values):
            return None
        return np.array(self.values, np.float64)


def variables_of_map(layout: Layout) -> list[Variable]:
    """Return the row and the column, or on a line the position."""
    n_rows, n_cols = layout.shape
    rows, cols = layout.cell_of.T
    if n_rows > 1:
        return [Variable("row", range(n_rows), rows), Variable("col", range(n_cols), cols)]
    return [Variable("position", range(n_cols), cols)]


def variables_of_labels(labels: Sequence[Label], names: Sequence[str] | None) -> list[Variable]:
    """Split labels that are tuples, or texts such as "2,3". Any other kind is one variable.

    `names` are the variables' names, if they are known.
    """
    if isinstance(labels, Product) and not any(isinstance(axis[0], tuple) for axis in labels.axes):
        return _variables_of_product(labels, names)

    parts_by_state, names_in_labels = _split_labels(labels)
    if not names:
        names = names_in_labels

    # The most usual number of parts is the number of variables.
    n_variables, n_usual_states = Counter(map(len, parts_by_state)).most_common(1)[0]
    is_irregular = n_usual_states < _MIN_SHARE_WITH_USUAL_PARTS * len(labels)
    if n_variables == 0 or (n_variables > 1 and is_irregular):
        parts_by_state = [(label,) for label in labels]
        n_variables = 1
    usual_states = [
        state for state, parts in enumerate(parts_by_state) if len(parts) == n_variables
    ]

    if names and len(names) < n_variables:
        names = _name_nested_parts(names, labels[usual_states[0]])
    names = _names_or_defaults(names, n_variables)
    columns = zip(*(parts_by_state[state] for state in usual_states), strict=True)
    return [
        _make_variable(name, column, usual_states, len(labels))
        for name, column in zip(names, columns, strict=True)
    ]


def _variables_of_product(labels: Product, names: Sequence[str] | None) -> list[Variable]:
    """Return a variable for each axis, without making any of the labels."""
    codes_by_axis = np.unravel_index(np.arange(len(labels)), labels.shape)
    names = _names_or_defaults(names, len(labels.axes))
    return [
        Variable(name, axis, codes)
        for name, axis, codes in zip(names, labels.axes, codes_by_axis, strict=True)
    ]


def _split_labels(labels: Sequence[Label]) -> tuple[list[_Parts], list[str] | None]:
    """Return each label's parts, and the variable's name if all labels are like "age 3"."""
    if not all(isinstance(label, str) for label in labels):
        return list(map(_split_label, labels)), None

    parts_by_state: list[_Parts]
    names = None
    if _are_numbers_with_commas(labels):
        parts_by_state = [(int(label.replace(",", "")),) for label in labels]
    else:
        matches = _match_one_name_with_numbers(labels)
        if matches:
            names = [matches[0][1]]
            parts_by_state = [(_number_or_text(match[2]),) for match in matches]
        else:
            parts_by_state = list(map(_split_label, labels))

    if len(set(parts_by_state)) < len(parts_by_state):
        # Labels such as "1.1" and "1.10" are different states, so they cannot be numbers.
        return [(label,) for label in labels], None
    return parts_by_state, names


def _are_numbers_with_commas(texts: Sequence[str]) -> bool:
    """Whether texts such as "900" and "1,200" are whole numbers, and not tuples."""
    if not all(map(_NUMBER_WITH_COMMAS.fullmatch, texts)):
        return False
    return any(map(_CANNOT_BE_A_TUPLE.search, texts))


def _match_one_name_with_numbers(texts: Sequence[str]) -> list[re.Match[str]] | None:
    """Match every text as the same name followed by a number, or else return None."""
    if len(texts) < _MIN_LABELS_FOR_A_SCALE:
        return None
    matches: list[re.Match[str]] = []
    for text in texts:
        match = _NAME_AND_NUMBER.fullmatch(text)
        if match is None:
            return None
        if matches and match[1] != matches[0][1]:
            return None
        matches.append(match)
    return matches


def _split_label(label: Label) -> _Parts:
    """Return a label's parts: ((1, 2), 3) and "(1,2,3)" both give (1, 2, 3)."""
    if isinstance(label, tuple):
        is_nested = tuple in map(type, label)
        return tuple(_flatten(label)) if is_nested else label
    if not isinstance(label, str):
        return (label,)

    text = label.strip("()")
    parts = tuple(map(_number_or_text, text.split(",")))
    is_plain_text = parts == (text,)
    # Words with commas between them, as in "Paris, France", are one name.
    is_phrase = len(parts) > 1 and all(isinstance(part, str) for part in parts)
    if is_plain_text or is_phrase:
        return (label,)
    return parts


def _flatten(label: Label) -> Iterator[Label]:
    if isinstance(label, tuple):
        for part in label:
            yield from _flatten(part)
    else:
        yield label


def _number_or_text(text: str) -> Label:
    """Return the finite number that a text spells, or else the text without outer spaces."""
    try:
        value = float(text)
    except ValueError:
        return text.strip()
    if not math.isfinite(value):
        return text.strip()
    return int(value) if value.is_integer() else value


def _name_nested_parts(names: Sequence[str], label: Label) -> list[str]:
    """Name the parts of a nested label: a pair called "car" gives "car[0]" and "car[1]"."""
    flat_names = []
    for name, part in zip(names, label, strict=False):
        if isinstance(part, tuple):
            n_items = len(list(_flatten(part)))
            flat_names += [f"{name}[{index}]" for index in range(n_items)]
        else:
            flat_names.append(name)
    return flat_names


def _names_or_defaults(names: Sequence[str] | None, n_variables: int) -> Sequence[str]:
    """Return `names` if there is one for each variable, and otherwise make some up."""
    if names and len(names) == n_variables:
        return names
    if n_variables == 1:
        return ["state"]
    return [f"state[{index}]" for index in range(n_variables)]


def _make_variable(
    name: str, column: Sequence[Label], states: list[int], n_states: int
) -> Variable:
    """Make a variable whose value is `column[i]` in `states[i]`. Other states have no value."""
    values = list(dict.fromkeys(column))
    numeric_values = sorted(value for value in values if isinstance(value, numbers.Real))
    n_words = len(values) - len(numeric_values)
    if n_words <= _MAX_SHARE_OF_WORDS * len(values):
        # A few words among many numbers, such as "done", are states of another kind.
        values = numeric_values

    code_of = {value: code for code, value in enumerate(values)}
    codes = np.full(n_states, -1)
    codes[states] = [code_of.get(value, -1) for value in column]
    return Variable(name, values, codes)
