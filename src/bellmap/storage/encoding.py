"""Results as JSON plus plain arrays, and back. docs/formats.md specifies the outcome."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from bellmap._util.arrays import frozen
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import printed
from bellmap.model.labels import GridLabels, Labels
from bellmap.model.observed import ObservedLabels
from bellmap.model.product import Bins, Product
from bellmap.results.simulation import Trajectory
from bellmap.storage.migrations import migrated
from bellmap.storage.schema import BY_TAG, record_of

Arrays = dict[str, Any]
_MAKERS: dict[str, Callable[[Any], Any]] = {
    "float": float,
    "mapping": dict,
    "labels": Labels,
    "range": lambda ends: Labels(range(*ends)),
    "cells": GridLabels,
    "product": Product,
    "bins": Bins,
    "observed": lambda content: ObservedLabels(*content),
}


def encoded(item: Any, arrays: Arrays) -> Any:
    """Return `item` as JSON, moving its arrays into `arrays`. An object is {tag: content}."""
    if isinstance(item, np.generic):
        item = item.item()
    if item is None or type(item) in (bool, int, float, str):
        return {"float": str(item)} if type(item) is float and not math.isfinite(item) else item
    if isinstance(item, np.ndarray):
        name = next((name for name, held in arrays.items() if held is item), f"array{len(arrays)}")
        arrays[name] = item
        return {"array": name}
    if record := record_of(item):
        _refuse_extra_fields(item, record.kind)
        return {record.tag: {name: encoded(getattr(item, name), arrays) for name in record.fields}}
    if isinstance(item, Labels):
        tag, content = _labels_content(item)
        return {tag: encoded(content, arrays)}
    if isinstance(item, Mapping):
        return {"mapping": encoded(list(item.items()), arrays)}
    if isinstance(item, tuple | list | Trajectory):
        return [encoded(each, arrays) for each in item]
    # A label of any other type is kept in its printed form, by which it is still found.
    return printed(item)


def decoded(item: Any, arrays: Mapping[str, Any], version: int) -> Any:
    """Return what `encoded` was given, from a file in the format `version`."""
    if isinstance(item, list):
        return tuple(decoded(each, arrays, version) for each in item)
    if not isinstance(item, dict):
        return item
    ((tag, content),) = item.items()
    if tag == "array":
        return frozen(arrays[content])
    if tag in _MAKERS:
        return _MAKERS[tag](decoded(content, arrays, version))
    record, saved = (
        BY_TAG[tag],
        {name: decoded(each, arrays, version) for name, each in content.items()},
    )
    arguments = record.fields
    return record.kind(
        **{arguments[name]: each for name, each in migrated(tag, saved, version).items()}
    )


def _refuse_extra_fields(item: Any, kind: type) -> None:
    if type(item) is not kind and dataclasses.is_dataclass(kind):
        known = {field.name for field in dataclasses.fields(kind)}
        for extra in {field.name for field in dataclasses.fields(item)} - known:
            raise BellmapError(
                f"a saved {kind.__name__} has no place for {type(item).__name__}'s field {extra}"
            )


def _labels_content(labels: Labels) -> tuple[str, Any]:
    if isinstance(labels, GridLabels):
        return "cells", labels.state_at
    if isinstance(labels, ObservedLabels):
        return "observed", [list(labels), bool(labels.function)]
    if isinstance(labels, Bins):
        return "bins", labels.edges
    if isinstance(labels, Product):
        return "product", labels.axes
    if labels.span is not None:
        return "range", [labels.span.start, labels.span.stop]
    return "labels", list(labels)
