"""solve(method="auto") against the fastest method of QuantEcon and of Storm. Needs Linux or macOS.

A peer's answer counts only if it is within the tolerance of values that bellmap has proved more
tightly, and at least one peer must confirm those.
"""

import argparse
import statistics

import numpy as np
from families import FAMILIES, shuffled
from measuring import best_time, in_child, print_row, print_setting
from peers import TOLERANCE, quantecon_methods, storm_methods

import bellmap as bm


def fastest(methods, truth, limit):
    """Return the time and the name of the fastest method whose answer is right."""
    best = np.inf, "none right in time"
    for name, method in methods.items():
        found = in_child(
            lambda method=method: best_time(method, 3, 1.0), min(limit, 3 + 6 * best[0])
        )
        if found and np.abs(found[1] - truth.V).max() <= TOLERANCE + truth.error_bound:
            best = min(best, (found[0], name))
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the states")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shuffle", action="store_true", help="number the states at random")
    parser.add_argument("--limit", type=float, default=15, help="seconds for each peer method")
    options = parser.parse_args()

    print_setting("numba", "quantecon", "stormpy")
    print_row("Family", "bellmap, s", "QuantEcon, s", "Storm, s", "Speed-up", header=True)
    ratios = []
    for name in options.families:
        mdp = FAMILIES[name](options.scale, options.seed)
        mdp = shuffled(mdp) if options.shuffle else mdp
        ours, answer = best_time(lambda mdp=mdp: bm.solve(mdp, tol=TOLERANCE))
        truth = bm.solve(mdp, tol=1e-9)
        assert answer.converged
        assert np.abs(answer.V - truth.V).max() <= answer.error_bound + truth.error_bound
        peers = [
            fastest(each(mdp), truth, options.limit) for each in (quantecon_methods, storm_methods)
        ]
        assert min(peers)[0] < np.inf, "no peer confirms the answer"
        ratios.append(min(peers)[0] / ours)
        cells = (f"{time:.3f} ({method})".removeprefix("inf ") for time, method in peers)
        print_row(name, f"{ours:.3f}", *cells, f"{ratios[-1]:.1f}x")
    print(f"\nGeometric mean: {statistics.geometric_mean(ratios):.1f}x")


if __name__ == "__main__":
    main()
