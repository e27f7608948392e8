"""Two labels that were surely meant as one are refused, and others stay apart."""

import collections

import numpy as np
import pytest

import bellmap as bm


def test_labels_that_print_alike_are_refused():
    with pytest.raises(bm.ModelError, match="look alike"):
        bm.from_table([(1, "a", "1", 1, 0), ("1", "a", 1, 1, 0)], gamma=0.5)


Level = collections.namedtuple("Level", "charge mode")


@pytest.mark.parametrize("wrap", [float, lambda x: (x, "on"), lambda x: Level(x, 1)])
@pytest.mark.parametrize(("low", "start"), [(0, 0.5), (-0.3, 0.3)])
def test_states_apart_only_by_rounding_are_named(wrap, low, start):
    def model(tidy):
        def outcomes(state, step):
            moved = (state if isinstance(state, float) else state[0]) + step
            return [(1, wrap(tidy(min(max(moved, low), low + 1))), 1)]

        return bm.from_function(wrap(start), [-0.1, 0.1], outcomes, gamma=0.9)

    with pytest.raises(bm.ModelError, match=r"the states .* and .* differ only by rounding"):
        model(float)
    assert model(lambda x: round(x, 9)).n_states == 11


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (np.float32, np.float32),
        (complex, lambda z: z.real),
        (lambda x: frozenset({("x", x)}), lambda s: dict(s)["x"]),
    ],
)
def test_other_kinds_of_state_are_checked_for_rounding_too(wrap, unwrap):
    def outcomes(state, step):
        return [(1, wrap(min(max(unwrap(state) + step, 0), 1)), 1)]

    with pytest.raises(bm.ModelError, match="differ only by rounding"):
        bm.from_function([wrap(0)], [-0.1, 0.1], outcomes, gamma=0.9)


def test_close_states_that_really_differ_stay_apart():
    for states in ([0, *np.logspace(-20, 0, 30)], [1 / 3, 1 / 3 + 1e-11, 1e14, 1e14 + 1]):
        assert bm.from_function(states, [0], lambda s, a: [(1, s, 0)], gamma=0).n_states == len(
            states
        )
