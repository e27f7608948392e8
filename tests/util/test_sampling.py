"""Alias tables and random streams have the distributions that they should."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from bellmap._util.sampling import AliasTable, draw, new_stream, next_uniform

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")
WEIGHT = st.sampled_from([0, 1e-9, 1]) | st.floats(1e-6, 100)


@given(st.lists(st.lists(WEIGHT, max_size=9).filter(lambda row: any(row) or not row), min_size=1))
def test_an_alias_table_holds_exactly_the_chances(rows):
    offsets = np.cumsum([0, *map(len, rows)])
    table = AliasTable.of(offsets, np.concatenate([[], *rows]))
    kept = table.threshold / 2.0**37
    mass = kept + np.bincount(table.alias, 1 - kept, len(kept))
    for row, first in zip(rows, offsets, strict=False):
        found = mass[first : first + len(row)] / max(len(row), 1)
        assert found == pytest.approx(np.divide(row, sum(row) or 1), abs=2e-11)
        assert not found[np.equal(row, 0)].any()


def test_draws_follow_the_table():
    chances, stream = np.array([0.5, 0.05, 0.25, 0.2]), new_stream(np.random.SeedSequence(0))
    table = AliasTable.of(np.array([0, 4]), chances)
    counts = np.bincount([int(draw(table, 0, stream)) for _ in range(20_000)])
    assert stats.chisquare(counts, 20_000 * chances).pvalue > 0.001


def test_the_stream_is_splitmix64():
    # The first two outputs from the state 0, as the reference implementation gives them.
    stream = np.zeros(1, np.uint64)
    expected = [(bits >> 11) / 2**53 for bits in (0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4)]
    assert [next_uniform(stream) for _ in expected] == expected
