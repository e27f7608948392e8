"""One machine, kept in each of the layouts that people use."""

import numpy as np
import pytest

import bellmap as bm

MOVES = [
    ("new", "run", "new", 0.7),
    ("new", "run", "worn", 0.3),
    ("worn", "run", "worn", 0.6),
    ("worn", "run", "broken", 0.4),
    ("worn", "repair", "new", 1),
    ("broken", "repair", "new", 1),
]
PAY = [
    ("new", "run", 100),
    ("worn", "run", 50),
    ("worn", "repair", -40),
    ("broken", "repair", -200),
]
RUN = [("", "worn", "new", "broken"), ("worn", 0.6, None, 0.4), ("new", 0.3, 0.7, 0)]
REPAIR = [("from \\ to", "new", "worn", "broken"), ("broken", 1), ("Worn", 1), ("new",)]
BY_PAIR = [("state", "repair", "run"), ("new", None, 100), ("worn", -40, 50), ("broken", -200)]
# Repairing when worn: new = 100 + 0.95 (0.7 new + 0.3 worn), and worn = -40 + 0.95 new.
NEW, WORN = np.linalg.solve([[1 - 0.665, -0.285], [-0.95, 1]], [100, -40])


def check_machine(source, **options):
    best = bm.solve(bm.load(source, gamma=0.95, **options))
    values = [best.value(state) for state in ("new", "worn", "broken")]
    assert values == pytest.approx([NEW, WORN, -200 + 0.95 * NEW])
    assert best.action("worn") == "repair"


WIDE = [
    ("new", "run", 100, 0.3, 0.7, None),
    ("worn", "run", 50, 0.6, 0, 0.4),
    ("worn", "repair", -40, None, 1, None),
    ("broken", "repair", -200, 0, 1, 0),
]
