"""Small tables, and loading them from a test's working folder."""

from pathlib import Path

import pandas as pd
import pytest

import bellmap as bm
from tests.support.files import written
from tests.support.models import plan_text

WORKS = """state,action,next_state,probability,revenue,cost,breakdown
new,run,new,0.7,100,10,0
new,run,worn,0.3,100,10,0
worn,run,worn,0.6,70,10,0
worn,run,broken,0.4,70,10,1
worn,repair,new,1,0,160,0
broken,replace,new,1,0,200,0
"""


def works(**options):
    return bm.load(written("works.csv", WORKS), reward="revenue - cost", **options)


def solved(text, name="t.csv", **options):
    return bm.solve(bm.load(written(name, text), **({"gamma": 0.9} | options)))


HEADINGS = "state", "action", "next_state", "probability"


def refusal(source, **options):
    with pytest.raises(bm.BellmapError) as error:
        bm.load(source, gamma=0.95, **options)
    return str(error.value)


PLAN_TEXT = plan_text()


def load_plan(text, **options):
    Path("plan.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return bm.load("plan.csv", **({"gamma": 0.95} | options))


ROWS_ARE_ACTIONS = pytest.approx([20, 20])
ROWS_ARE_STATES = pytest.approx([5, 15])

WEAR_ROWS = """new,run,new,0.7,100
new,run,worn,0.3,100
worn,run,worn,0.6,50
worn,run,broken,0.4,50
worn,repair,new,1,-40
broken,replace,new,1,-200
"""
WEAR_VALUES = pytest.approx([1378.99, 1270.04, 1110.04], abs=0.01)


def wear_values(text, **options):
    best = solved(text, gamma=0.95, **options)
    return [best.value(state) for state in ("new", "worn", "broken")]


def fast_or_slow(**columns):
    moves = [("up", "fast", "up", 1), ("up", "slow", "up", 1)]
    return pd.DataFrame(moves, columns=HEADINGS).assign(**columns)
