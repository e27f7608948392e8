"""Sending tiny models down the paths that only large ones take."""

from bellmap._util import lazy_jit
from bellmap.planning.kernels import rows, sharing
from bellmap.planning.methods import auto, engine, sweeper
from bellmap.planning.objectives import common_gain, discounted, shortest_path


def as_if_large(patch):
    """Use threads, shared rows and inexact evaluation at any size."""
    lazy_jit.compile_from_now()
    for module in (rows, engine, sweeper):
        patch.setattr(module, "ENTRIES_PER_THREAD", 4)
    for module in (auto, common_gain, discounted, shortest_path):
        patch.setattr(module, "FEW_ENTRIES", 0)
    for name in ("_FEWEST_ENTRIES", "_SHORTEST_ROWS", "_FEWEST_REPEATS"):
        patch.setattr(sharing, name, 1)
    patch.setattr(engine, "_ALWAYS_DIRECT", 0)
