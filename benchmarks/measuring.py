"""Timing, and printing tables that the docs can take as they are."""

import multiprocessing
import platform
import time
from importlib.metadata import version

from bellmap.core.cores import usable_cores


def best_time(work, repeats=5, patience=3.0):
    """Return the least time of several calls after a warm-up, and the last result."""
    result, times = work(), []
    while len(times) < repeats and sum(times) < patience:
        began = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - began)
    return min(times), result


def in_child(work, limit):
    """Return what `work()` returns in a forked process, or None after `limit` seconds."""
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(work()))
    child.start()
    result = ours.recv() if ours.poll(limit) else None
    child.kill()
    child.join()
    return result


def print_setting(*packages):
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    print(f"Python {platform.python_version()}, {usable_cores()} cores; {versions}\n")


def print_row(*cells, header=False):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|---" * len(cells) + "|")
