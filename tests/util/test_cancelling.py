"""Work stops at its next report of progress, once it has been cancelled."""

import threading

import pytest

import bellmap as bm
from bellmap._util.cancelling import until_cancelled
from tests.support.models import room


@pytest.mark.parametrize(
    "work",
    [lambda: bm.solve(room(), "value-iteration"), lambda: bm.learn(room(), steps=1000)],
    ids=["solve", "learn"],
)
def test_only_work_in_a_cancelled_block_stops(work):
    cancel = threading.Event()
    finished = []
    with until_cancelled(cancel):
        finished.append(work())
        cancel.set()
        finished.append(work())
    assert len(finished) == 1
    assert work().start_value == finished[0].start_value
