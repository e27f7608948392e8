"""Results as JSON plus plain arrays, and back. docs/formats.md specifies the outcome.

The names of the classes below and of their fields are part of the file format.
"""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from bellmap.core.arrays import frozen
from bellmap.core.comparisons import (
    Compared,
    Comparison,
    Entry,
    MethodComparison,
    MethodTrial,
    Standing,
    Trial,
)
from bellmap.core.errors import BellmapError
from bellmap.core.labels import Cells, Labels, printed
from bellmap.core.layout import Chart, Layout
from bellmap.core.network import Network, NetworkRun
from bellmap.core.objective import Objective
from bellmap.core.product import Bins, Product
from bellmap.core.results import Audit, Run, Snapshots, Solution, Success
from bellmap.core.space import Space
from bellmap.core.table import Stages, ValueTable

Arrays = dict[str, Any]

_RECORDS: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        *(Solution, Run, Audit, Success, Snapshots),
        *(Comparison, Entry, Trial, Standing, MethodComparison, MethodTrial),
        *(ValueTable, Stages, Objective, Space, Layout, Chart, NetworkRun, Network),
    )
}


def encoded(item: Any, arrays: Arrays) -> Any:
    """Return `item` as JSON, moving its arrays into `arrays`. An object is {kind: content}."""
    if isinstance(item, ValueTable):
        known = {"known_route": item.route, "known_fingerprint": item.fingerprint}
        item = dataclasses.replace(item, model=None, **known)  # type: ignore[arg-type]
    if isinstance(item, Compared):
        item = dataclasses.replace(item, path=None)
    if isinstance(item, np.ndarray):
        name = next((name for name, held in arrays.items() if held is item), f"array{len(arrays)}")
        arrays[name] = item
        return {"array": name}
    if kind := next((each for each in type(item).__mro__ if each in _RECORDS.values()), None):
        names = [field.name for field in dataclasses.fields(kind)]
        for extra in {field.name for field in dataclasses.fields(item)}.difference(names):
            raise BellmapError(
                f"a saved {kind.__name__} has no place for {type(item).__name__}'s field {extra}"
            )
        return {kind.__name__: {name: encoded(getattr(item, name), arrays) for name in names}}
    if isinstance(item, Labels):
        tag, content = _labels_content(item)
        return {tag: encoded(content, arrays)}
    if isinstance(item, Mapping):
        return {"mapping": encoded(list(item.items()), arrays)}
    if isinstance(item, tuple | list):
        return [encoded(each, arrays) for each in item]
    return _scalar(item.item() if isinstance(item, np.generic) else item)


def decoded(item: Any, arrays: Mapping[str, Any]) -> Any:
    if isinstance(item, list):
        return tuple(decoded(each, arrays) for each in item)
    if not isinstance(item, dict):
        return item
    ((kind, content),) = item.items()
    if kind == "array":
        return frozen(arrays[content])
    if kind in _RECORDS:
        return _RECORDS[kind](**{name: decoded(each, arrays) for name, each in content.items()})
    makers: dict[str, Any] = {
        "float": float,
        "mapping": dict,
        "labels": Labels,
        "range": lambda ends: Labels(range(*ends)),
        "cells": Cells,
        "product": Product,
        "bins": Bins,
    }
    return makers[kind](decoded(content, arrays))


def _labels_content(labels: Labels) -> tuple[str, Any]:
    if isinstance(labels, Cells):
        return "cells", labels.state_at
    if isinstance(labels, Bins):
        return "bins", labels.edges
    if isinstance(labels, Product):
        return "product", labels.axes
    if labels.span is not None:
        return "range", [labels.span.start, labels.span.stop]
    return "labels", list(labels)


def _scalar(item: object) -> Any:
    if isinstance(item, float) and not math.isfinite(item):
        return {"float": str(item)}
    # A label of any other type is kept in its printed form, by which it is still found.
    return item if item is None or type(item) in (bool, int, float, str) else printed(item)
