"""Draws one outcome for each of some pairs.

Where the events have fixed chances and `step` works item by item, each independent event is drawn
by itself. Otherwise all the outcomes of a pair are listed, and one of them is picked.
"""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap.sources.factored.calls import same_results
from bellmap.sources.factored.sample import OutcomeSample
from bellmap.sources.variable_step import VectorisedStep, broadcast_result


def takes_an_event_per_pair(step: VectorisedStep, sample: OutcomeSample) -> bool:
    """Whether `step` gives the sampled results when the events are a column, as the pairs are."""
    if step.events.chances is None:
        return False
    shape = sample.results.next_values[0].shape
    rows = np.arange(shape[0])[:, np.newaxis]
    columns = rows % shape[1]
    positions = [np.broadcast_to(each, shape)[rows, columns] for each in sample.positions]
    try:
        results = step.results_at(positions)
        results = results.changed(lambda result: broadcast_result("step", result, rows.shape))
    except Exception:  # The user's code may fail in any way on shapes that it does not expect.
        return False
    return same_results(results, sample.results.changed(lambda result: result[rows, columns]))


def draw_events(step: VectorisedStep, n_pairs: int, rng: np.random.Generator) -> list[Ints]:
    """Return for each independent event a column with a position for each pair."""
    assert step.events.chances is not None
    return [rng.choice(len(chances), (n_pairs, 1), p=chances) for chances in step.events.chances]


def draw_columns(probability: Floats, rng: np.random.Generator) -> Ints:
    """Return a column for each row of chances. None is drawn whose chance is 0."""
    sums = probability.cumsum(axis=1)
    thresholds = rng.random((len(sums), 1)) * sums[:, -1:]
    return np.asarray((sums > thresholds).argmax(axis=1))
