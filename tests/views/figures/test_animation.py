"""The animation of a solve has a frame for each sweep."""

from PIL import Image

import bellmap as bm
from tests.support.models import room


def test_the_animation_has_a_frame_for_each_sweep(folder):
    bm.report(bm.solve(room(), "value-iteration"), path="sweeps.gif")
    with Image.open("sweeps.gif") as animation:
        assert animation.n_frames == 6
