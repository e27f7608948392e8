"""Timing, and printing tables that the docs can take as they are."""

import multiprocessing
import platform
import statistics
import subprocess
import sys
import time
from importlib.metadata import version

from loky import cpu_count

from bellmap._util import lazy_jit

# A child's peak memory starts at its parent's, so a small process stands in between.
_PROBE = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""
_COMPILED_COMMAND = """
import runpy
from bellmap._util import lazy_jit
lazy_jit.compile_from_now()
runpy.run_module("bellmap", run_name="__main__")
"""


def best_time(work, repeats=5, budget=3.0):
    """Return the least time of several calls after a warm-up, and the last result.

    bellmap's kernels run compiled, whatever the model's size. `first_call.py` times the rest.
    """
    lazy_jit.compile_from_now()
    result, times = work(), []
    while len(times) < repeats and sum(times) < budget:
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
    theirs.close()  # So that a failure in the child is an error here.
    result = ours.recv() if ours.poll(limit) else None
    child.kill()
    child.join()
    return result


def process_cost(arguments, folder, repeats=3):
    """Return the least seconds and megabytes of running Python; the first run may compile."""
    command = [sys.executable, "-c", _PROBE, *arguments]
    runs = [subprocess.check_output(command, cwd=folder).split() for _ in range(repeats)]
    return [min(map(float, column)) for column in zip(*runs, strict=True)]


def compiled_command(line):
    """Return Python's arguments for running a command of bellmap with its kernels compiled."""
    return ["-c", _COMPILED_COMMAND, *line.split()]


def print_setting(*packages):
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    print(f"Python {platform.python_version()}, {cpu_count()} cores; {versions}\n")


def print_row(*cells, header=False):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|---" * len(cells) + "|")


def milliseconds(seconds):
    return f"{1e3 * seconds:,.0f}" if seconds >= 0.01 else f"{1e3 * seconds:.2g}"


def print_mean(ratios):
    if not ratios:
        print("\nNo model has a ratio\n")
        return
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}x; least {min(ratios):.2f}x\n")
