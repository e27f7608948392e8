"""Building and solving models that are too large to list, beside one pass of their functions.

    python benchmarks/large.py targets     The four models that have a target.
    python benchmarks/large.py others      Models with other structures.
    python benchmarks/large.py listable    Models that fit in memory, factored and listed.
    python benchmarks/large.py largest     The forecast for 16.8 million states.
    python benchmarks/large.py mdpax PYTHON    mdpax on the CPU, in the Python that has it.

Each model is built and solved once in a new process, imports of bellmap's solver included. One pass
is the time that `step`, and any `probability`, would take to see every outcome once, 100,000 at a
time on one core. It is scaled up from a second of such calls on random pairs.
"""

import collections
import math
import os
import resource
import subprocess
import sys
import time

import large_models as models
import numpy as np
from measuring import in_child, print_row, print_setting

import bellmap as bm
from bellmap.sources import variables

# Each has a name, its arguments, and where they are known its answer and its target ratio.
TARGETS = [
    ("de_moor(5, 2)", lambda: models.de_moor(5, 2), 1501.808406, 10),
    ("hendrix(3, 7, 3, 20, 4)", lambda: models.hendrix(3, 7, 3, 20, 4), 4.829383, 120),
    ("7 machines of 8 grades", models.machines, None, 5),
    ("lost sales, lead time 4", models.lost_sales, None, 2),
]
OTHERS = [
    ("5 queues in a row", lambda: models.queues(5, 19), None, None),
    ("epidemic in 16 towns", models.epidemic, None, None),
    ("4 reservoirs", models.reservoirs, None, None),
    ("airline, 60 stages", models.airline, None, None),
]
LISTABLE = [
    ("de_moor(4, 2)", lambda: models.de_moor(4, 2)),
    ("hendrix(2, 3, 3, 7, 7)", lambda: models.hendrix(2, 3, 3, 7, 7)),
    ("5 machines of 10 grades", lambda: models.machines(5, 10)),
    ("lost sales, 45,000 states", lambda: models.lost_sales(32, 10)),
]
MDPAX = """
import time
from mdpax.problems import HendrixTwoProductPerishable
from mdpax.solvers import RelativeValueIteration
began = time.perf_counter()
solver = RelativeValueIteration(problem=HendrixTwoProductPerishable(), epsilon=1e-4, verbose=0)
gain = float(solver.solve().info.gain)
print(time.perf_counter() - began, gain)
"""


def as_arrays(values, positions):
    """Return some values as `from_variables` passes them: an array, or a tuple of arrays."""
    picked = np.array(list(values))[positions]
    return picked if picked.ndim == positions.ndim else tuple(np.moveaxis(picked, -1, 0).copy())


def event_row(events):
    """Return up to 100,000 events as a row, and the number of all."""
    if not isinstance(events, dict) or not isinstance(next(iter(events.values())), dict):
        return as_arrays(events, np.arange(len(events))[np.newaxis]), len(events)
    shape = [len(distribution) for distribution in events.values()]
    count = math.prod(shape)
    positions = np.unravel_index(np.arange(min(count, 100_000))[np.newaxis], shape)
    parts = map(as_arrays, events.values(), positions)
    return collections.namedtuple("Event", events)(*parts), count


def one_pass(arguments):
    """Return the number of outcomes, and the seconds that the functions would take on all."""
    rng = np.random.default_rng(0)
    events, n_events = event_row(arguments["events"])
    n_pairs = max(1, 100_000 // n_events)
    axes = [*arguments["variables"].values(), arguments["actions"]]
    stage = [0] if arguments.get("by_stage") else []
    n_stages = arguments["horizon"] if stage else 1
    seconds = []
    while sum(seconds) < 1:
        *parts, action = (
            as_arrays(axis, rng.integers(len(axis), size=(n_pairs, 1))) for axis in axes
        )
        state = collections.namedtuple("State", arguments["variables"])(*parts)
        began = time.perf_counter()
        for name in {"step", "probability"} & arguments.keys():
            arguments[name](state, action, events, *stage)
        seconds.append(time.perf_counter() - began)
    n_outcomes = n_stages * math.prod(map(len, axes)) * n_events
    return n_outcomes, np.mean(seconds) * n_outcomes / (n_pairs * min(n_events, 100_000))


def solved(arguments):
    """Build and solve. Return the seconds, the peak gigabytes, the answer and its bound."""
    began = time.perf_counter()
    best = bm.solve(bm.from_variables(**arguments))
    seconds = time.perf_counter() - began
    assert best.converged, best.note
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return seconds, gigabytes, best.start_value, best.error_bound


def against_one_pass(cases):
    headings = ["Model", "States", "Outcomes", "One pass", "bellmap", "Ratio", "Memory", "Bound"]
    print_row(*headings, header=True)
    for name, make, answer, target in cases:
        arguments = make()
        n_outcomes, pass_seconds = in_child(lambda given=arguments: one_pass(given), 60)
        seconds, gigabytes, value, bound = in_child(lambda given=arguments: solved(given), 3600)
        assert answer is None or abs(value - answer) < 2e-6, value
        ratio = pass_seconds / seconds
        missed = f" (under {target}x)" if target and ratio < target else ""
        print_row(
            name,
            f"{math.prod(map(len, arguments['variables'].values())):,}",
            f"{n_outcomes:.1e}",
            f"{pass_seconds:,.{int(pass_seconds < 100)}f} s",
            f"{seconds:.1f} s",
            f"{ratio:,.{int(ratio < 100)}f}x{missed}",
            f"{gigabytes:.1f} GB",
            f"{bound:.0e}",
        )


def listable():
    def listed(arguments):
        variables._FEWEST_OUTCOMES_TO_FACTOR = math.inf
        return solved(arguments)

    print_row("Model", "Listed", "Factored", "Ratio", header=True)
    for name, make in LISTABLE:
        arguments = make()
        slow, _, slow_value, _ = in_child(lambda given=arguments: listed(given), 600)
        fast, _, fast_value, _ = in_child(lambda given=arguments: solved(given), 600)
        assert abs(slow_value - fast_value) < 2e-6
        print_row(name, f"{slow:.2f} s", f"{fast:.2f} s", f"{slow / fast:.1f}x")


def largest():
    from bellmap.planning.factored.forecast import forecast_of
    from bellmap.sources.factored.runner import ThreadRunner

    mdp = bm.from_variables(**models.hendrix(3, 5, 5, 15, 15))
    with ThreadRunner(mdp.unlisted.source.factoring()) as runner:
        forecast = forecast_of(runner, None)
    print(f"{forecast.seconds / 60:.0f} minutes in {forecast.used_bytes / 1e9:.1f} GB")
    print(f"To keep every block would take {forecast.wanted_bytes / 1e9:.0f} GB")


def mdpax(python):
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    output = subprocess.check_output([python, "-c", MDPAX], env=environment, text=True)
    their_seconds, their_gain = map(float, output.splitlines()[-1].split())
    arguments = models.hendrix(2, 5, 5, 10, 10)
    seconds, _, gain, _ = in_child(lambda: solved(arguments), 600)
    print(f"hendrix(2, 5, 5, 10, 10): mdpax {their_seconds:.1f} s, gain {their_gain:.4f}")
    print(f"bellmap {seconds:.2f} s, gain {gain:.6f}: {their_seconds / seconds:.0f}x")


if __name__ == "__main__":
    print_setting("numpy", "scipy")
    suites = {
        "targets": lambda: against_one_pass(TARGETS),
        "others": lambda: against_one_pass(OTHERS),
        "listable": listable,
        "largest": largest,
        "mdpax": mdpax,
    }
    suites[sys.argv[1] if len(sys.argv) > 1 else "targets"](*sys.argv[2:])
