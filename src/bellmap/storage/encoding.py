"""Turns a result into JSON plus plain arrays, and back. docs/formats.md specifies the encoding.

Numbers, text, booleans and None stand for themselves, and a list stands for a tuple. Anything else
is an object with one key, {tag: content}. The tag is "array", one of `_DECODER_BY_TAG`, or that of
a record in `schema.py`.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bellmap._util.arrays import freeze
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import label_text
from bellmap.model.labels import GridLabels, Labels
from bellmap.model.observed import ObservedLabels
from bellmap.model.points import Points
from bellmap.model.product import Bins, Product
from bellmap.model.short_floats import ShortFloat
from bellmap.results.staged_table import with_every_q_value
from bellmap.results.steps import Trajectory
from bellmap.results.value_table import ValueTable
from bellmap.storage.migrations import migrate
from bellmap.storage.schema import BY_TAG, SavedClass, record_of

# The arrays of an archive, by the names of its members.
Arrays = dict[str, Any]

# Each function makes an object from its tag's content, which is already decoded.
_DECODER_BY_TAG: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "mapping": dict,
    "labels": Labels,
    "range": lambda start_and_stop: Labels(range(*start_and_stop)),
    "cells": GridLabels,
    "product": Product,
    "bins": Bins,
    "points": Points,
    "short": lambda value_and_shown: ShortFloat.of(*value_and_shown),
    "observed": lambda states_and_had_function: ObservedLabels(*states_and_had_function),
}


def encode(item: Any, arrays: Arrays) -> Any:
    """Return `item` in a form that JSON can hold, and add its arrays to `arrays`."""
    if isinstance(item, np.generic):
        item = item.item()
    if type(item) is float and not math.isfinite(item):
        return {"float": str(item)}
    if item is None or type(item) in (bool, int, float, str):
        return item
    if isinstance(item, ShortFloat):
        return {"short": [float(item), item.shown]}
    if isinstance(item, np.ndarray):
        return {"array": _store_array(item, arrays)}

    if isinstance(item, ValueTable):
        item = with_every_q_value(item)
    record = record_of(item)
    if record is not None:
        _refuse_extra_fields(item, record.kind)
        fields = {name: encode(getattr(item, name), arrays) for name in record.fields}
        return {record.tag: fields}
    if isinstance(item, Labels):
        tag, content = _tag_and_content(item)
        return {tag: encode(content, arrays)}
    if isinstance(item, Mapping):
        return {"mapping": encode(list(item.items()), arrays)}
    if isinstance(item, tuple | list | Trajectory):
        return [encode(part, arrays) for part in item]
    # A label of any other type is saved in its printed form, by which it can still be looked up.
    return label_text(item)


def _store_array(array: Any, arrays: Arrays) -> str:
    """Return an array's name in `arrays`, adding it unless that very array is there already."""
    for name, stored in arrays.items():
        if stored is array:
            return name
    name = f"array{len(arrays)}"
    arrays[name] = array
    return name


def _refuse_extra_fields(item: Any, saved_class: type) -> None:
    """Refuse an instance of a subclass that adds fields, since saving would lose them."""
    if type(item) is saved_class or not dataclasses.is_dataclass(saved_class):
        return
    saved_names = {field.name for field in dataclasses.fields(saved_class)}
    for field in dataclasses.fields(item):
        if field.name not in saved_names:
            raise BellmapError(
                f"a saved {saved_class.__name__} has no place for "
                f"{type(item).__name__}'s field {field.name}"
            )


def _tag_and_content(labels: Labels) -> tuple[str, Any]:
    """Return the tag for a kind of labels, and the content from which it can be made again."""
    if isinstance(labels, GridLabels):
        return "cells", labels.state_at
    if isinstance(labels, ObservedLabels):
        return "observed", [list(labels), bool(labels.function)]
    if isinstance(labels, Bins):  # Bins are a Product too, so they come first.
        return "bins", labels.edges
    if isinstance(labels, Points):
        return "points", labels.values
    if isinstance(labels, Product):
        return "product", labels.axes
    if labels.span is not None:
        return "range", [labels.span.start, labels.span.stop]
    return "labels", list(labels)


def decode(item: Any, arrays: Mapping[str, Any], version: int) -> Any:
    """Return what `encode` was given, from the JSON and arrays of a file in format `version`."""
    if isinstance(item, list):
        return tuple(decode(part, arrays, version) for part in item)
    if not isinstance(item, dict):
        return item

    [(tag, content)] = item.items()
    if tag == "array":
        return freeze(arrays[content])
    if tag in _DECODER_BY_TAG:
        make = _DECODER_BY_TAG[tag]
        return make(decode(content, arrays, version))
    return _decode_record(BY_TAG[tag], content, arrays, version)


def _decode_record(
    record: SavedClass, content: dict[str, Any], arrays: Mapping[str, Any], version: int
) -> Any:
    """Decode a record's fields, bring them up to the present version, and call its class."""
    fields = {name: decode(value, arrays, version) for name, value in content.items()}
    fields = migrate(record.tag, fields, version)
    arguments = {record.fields[name]: value for name, value in fields.items()}
    return record.kind(**arguments)
