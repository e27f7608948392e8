"""Draws one outcome for each of some pairs.

Where `step` works item by item, a pair's event is drawn first, and `step` is called for it alone.
Otherwise all the outcomes of a pair are listed, and one of them is picked.
"""

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.errors import ModelError
from bellmap.model.start import SUM_TOLERANCE
from bellmap.sources.factored.calls import same_results
from bellmap.sources.factored.sample import OutcomeSample
from bellmap.sources.variable_step import VectorisedStep, at_stage, broadcast_result

# Remembered chances are whole numbers of this share, so that no draw depends on their order.
_UNITS = 2**40
# The chances are forgotten when they pass this many numbers or pairs, which take about 160 MB.
_MAX_REMEMBERED_CHANCES = 20_000_000
_MAX_REMEMBERED_PAIRS = 1_500_000


def takes_an_event_per_pair(step: VectorisedStep, sample: OutcomeSample) -> bool:
    """Whether `step` gives the sampled results when the events are a column, as the pairs are."""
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


class EventSampler:
    """Draws events. Where a function gives their chances, it is asked once for each pair."""

    def __init__(self, step: VectorisedStep) -> None:
        self._step = step
        self._forget()

    def _forget(self) -> None:
        self._row_of_pair: dict[int, int] = {}
        self._row_of_sums: dict[bytes, int] = {}
        # Row r holds r x _UNITS + the running sums of some chances, so the whole is in order.
        self._sums = np.empty(0, np.int64)

    def draw(self, state: Ints, action: Ints, rng: np.random.Generator) -> list[Ints]:
        """Return for each independent event a column with a position for each pair."""
        events = self._step.events
        if events.chances is not None:
            return [rng.choice(len(each), (len(state), 1), p=each) for each in events.chances]

        is_full = len(self._row_of_sums) * events.count > _MAX_REMEMBERED_CHANCES / 2
        if is_full or len(self._row_of_pair) > _MAX_REMEMBERED_PAIRS:
            self._forget()
        keys = (state * np.int64(len(self._step.actions.labels)) + action).tolist()
        new_keys = sorted(set(keys).difference(self._row_of_pair))
        if new_keys:
            self._remember(new_keys)
        rows = np.fromiter(map(self._row_of_pair.__getitem__, keys), np.int64, len(keys))
        points = rows * _UNITS + rng.integers(_UNITS, size=len(rows))
        sums = self._sums[: len(self._row_of_sums) * events.count]
        positions = np.searchsorted(sums, points, "right") - rows * events.count
        return [positions[:, np.newaxis]]

    def _remember(self, keys: list[int]) -> None:
        state, action = np.divmod(keys, len(self._step.actions.labels))
        chances = self._step.event_chances(state, action)
        sums = chances.cumsum(axis=1)
        is_sound = (chances >= 0).all(axis=1) & (np.abs(sums[:, -1] - 1) <= SUM_TOLERANCE)
        if not is_sound.all():
            faulty = is_sound.argmin()
            raise ModelError(
                f"in {self._step.variables.name_of(int(state[faulty]))}{at_stage(self._step.stage)}"
                f", the probabilities of action {self._step.actions.labels[int(action[faulty])]!r} "
                f"must be at least 0 and sum to 1, and their sum is {sums[faulty, -1]:.8g}"
            )
        whole_sums = np.rint(sums / sums[:, -1:] * _UNITS).astype(np.int64)
        n_events = chances.shape[1]
        needed = (len(self._row_of_sums) + len(keys)) * n_events
        if needed > len(self._sums):
            self._sums = np.pad(self._sums, (0, 2 * needed - len(self._sums)))
        for key, row_sums in zip(keys, whole_sums, strict=True):
            row = self._row_of_sums.setdefault(row_sums.tobytes(), len(self._row_of_sums))
            self._sums[row * n_events : (row + 1) * n_events] = row * _UNITS + row_sums
            self._row_of_pair[key] = row


def draw_columns(probability: Floats, rng: np.random.Generator) -> Ints:
    """Return a column for each row of chances. None is drawn whose chance is 0."""
    sums = probability.cumsum(axis=1)
    thresholds = rng.random((len(sums), 1)) * sums[:, -1:]
    return np.asarray((sums > thresholds).argmax(axis=1))
