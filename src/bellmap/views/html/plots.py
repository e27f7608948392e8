"""Curves, heatmaps, bars and ranges, encoded as parts of a page's scene."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from bellmap._util.spelling import escape_controls
from bellmap.views.html.packing import pack
from bellmap.views.presenters.parts import Bars, Curves, Heatmap, Plot, Ranges, Series
from bellmap.views.presenters.wording import number

# Bars are compared at a glance, whereas the ends of a narrow interval differ in late digits.
_BAR_DIGITS = 2
_RANGE_DIGITS = 7


def encode_curves(curves: Curves) -> dict[str, Any]:
    """Return lines on shared axes, as the page reads them."""
    title = curves.title
    if curves.y_label:
        title += f": {curves.y_label}"
    return {
        "title": title,
        "unit": curves.x_label,
        "log": curves.scale in ("log", "log-log"),
        "logX": curves.scale == "log-log",
        "shown": curves.y_range,
        "marks": list(curves.marks),
        "marker": asdict(curves.marker) if curves.marker else None,
        "series": [_encode_series(series) for series in curves.series],
    }


def _encode_series(series: Series) -> dict[str, Any]:
    return {
        "name": escape_controls(series.name),
        "x": pack(series.x, "f8"),
        "y": pack(series.y, "f8"),
        "low": pack(series.low, "f8"),
        "high": pack(series.high, "f8"),
    }


def encode_graphic(plot: Plot) -> dict[str, Any]:
    """Return a heatmap, bars or ranges, as the page reads them."""
    if isinstance(plot, Heatmap):
        return _encode_heatmap(plot)
    if isinstance(plot, Bars):
        return _encode_bars(plot)
    assert isinstance(plot, Ranges)
    return _encode_ranges(plot)


def _encode_heatmap(heatmap: Heatmap) -> dict[str, Any]:
    """Encode a heatmap's cells. Its rows run from the bottom, and a page's run from the top."""
    row_name, column_name = heatmap.axes
    return {
        "title": f"{heatmap.title}: {heatmap.value_name}",
        "rowName": row_name,
        "rows": heatmap.axes[row_name][::-1],
        "columnName": column_name,
        "columns": heatmap.axes[column_name],
        "cells": pack(heatmap.values[::-1], "f8"),
        "reversed": heatmap.lower_is_better,
    }


def _encode_bars(bars: Bars) -> dict[str, Any]:
    """Encode each bar as a span from 0 to its length."""
    spans = [(length, 0.0, length) for length in bars.lengths]
    texts = [f"{number(length, _BAR_DIGITS)} {bars.unit}" for length in bars.lengths]
    return _encode_spans(bars.title, bars.names, spans, texts)


def _encode_ranges(ranges: Ranges) -> dict[str, Any]:
    texts = []
    for span in ranges.ranges:
        estimate, low, high = (number(value, _RANGE_DIGITS) for value in span)
        texts.append(f"{estimate} ({low} to {high})")
    graphic = _encode_spans(ranges.title, ranges.names, ranges.ranges, texts)
    graphic["zero"] = ranges.has_zero
    return graphic


def _encode_spans(
    title: str, names: Sequence[str], spans: Sequence[tuple[float, float, float]], texts: list[str]
) -> dict[str, Any]:
    """Encode rows of a name, a span and a text. A span is an estimate, a low end and a high end."""
    return {
        "title": title,
        "spans": pack(spans, "f8"),
        "names": [escape_controls(name) for name in names],
        "texts": texts,
    }
