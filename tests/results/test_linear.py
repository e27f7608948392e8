"""A run with features is saved whole, and is then played with NumPy alone."""

import subprocess
import sys

import numpy as np
import pytest

import bellmap as bm
from tests.support.continuous import PickTheLarger

PLAY = """
import sys
import bellmap as bm
run = bm.open_result(sys.argv[1])
print(run.action([0.8, 0.2]), run.action([0.2, 0.8]), {"numba", "gymnasium"} & set(sys.modules))
"""


def test_a_saved_run_acts_without_numba_or_gymnasium(tmp_path):
    run = bm.learn(PickTheLarger(), gamma=0.9, steps=3000)
    path = tmp_path / "run.npz"
    bm.save(run, path)
    opened = bm.open_result(path)
    assert opened.start_value == run.start_value
    assert np.array_equal(opened.q_values([0.3, 0.4]), run.q_values([0.3, 0.4]))
    assert subprocess.check_output([sys.executable, "-c", PLAY, path], text=True) == "0 1 set()\n"


def test_a_saved_run_says_that_it_lacks_the_users_function(tmp_path):
    run = bm.learn(PickTheLarger(), bm.SarsaLambda(features=np.copy), gamma=0.9, steps=10)
    bm.save(run, tmp_path / "run.npz")
    with pytest.raises(bm.BellmapError, match=r"copy\(observation\) @ run.weights"):
        bm.open_result(tmp_path / "run.npz").action([0.3, 0.4])
