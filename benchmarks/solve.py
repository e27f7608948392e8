"""solve(method="auto") against the fastest method of QuantEcon and of Storm. Needs Linux or macOS.

A peer's answer counts only if it is within the tolerance of values that bellmap has proved more
tightly, which confirms them.
"""

import argparse

import numpy as np
from families import shuffled
from measuring import best_time, milliseconds, print_mean, print_row, print_setting
from peers import TOLERANCE, fastest, quantecon_methods, storm_methods
from suites import MODELS, SUITES

import bellmap as bm


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*")
    parser.add_argument("--suite", choices=list(SUITES), default="families")
    parser.add_argument(
        "--no-storm", action="store_true", help="it takes long to load a large model"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the states")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--shuffle", action="store_true", help="number the states at random")
    parser.add_argument("--limit", type=float, default=15, help="seconds for each peer method")
    options = parser.parse_args()

    packages = ["numba", "quantecon"]
    peers = {"QuantEcon": quantecon_methods}
    if not options.no_storm:
        packages.append("stormpy")
        peers["Storm"] = storm_methods
    print_setting(*packages)
    print_row(
        "Model",
        "Outcomes",
        "bellmap, ms",
        *(f"{name}, ms" for name in peers),
        "Speed-up",
        header=True,
    )
    ratios = []
    for name in options.families or SUITES[options.suite]:
        mdp = MODELS[name](options.scale, options.seed)
        mdp = shuffled(mdp) if options.shuffle else mdp
        ours, answer = best_time(lambda mdp=mdp: bm.solve(mdp, tol=TOLERANCE))
        truth = bm.solve(mdp, tol=1e-9)
        assert answer.converged
        assert np.abs(answer.V - truth.V).max() <= answer.error_bound + truth.error_bound
        times, limit = [], options.limit
        for methods in peers.values():
            times.append(fastest(methods(mdp), truth, limit))
            limit = min(limit, 1 + 5 * times[-1][0])
        # A peer that ran out of time would have needed at least that, for a warm-up and a run.
        ratios.append(min(min(times)[0], options.limit / 2) / ours)
        cells = (
            f"{milliseconds(time)} ({method})" if time < np.inf else method
            for time, method in times
        )
        speed_up = f"{'over ' * (min(times)[0] == np.inf)}{ratios[-1]:.1f}x"
        print_row(
            name, f"{len(mdp.dynamics.next_state) / 1e6:.1f}M", milliseconds(ours), *cells, speed_up
        )
    print_mean(ratios)


if __name__ == "__main__":
    main()
