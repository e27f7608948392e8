"""The other ways into the solver, each against its own peer. Needs Linux or macOS."""

import argparse
import warnings

import numpy as np
import quantecon
from families import as_pairs
from measuring import best_time, in_child, milliseconds, print_mean, print_row, print_setting
from peers import TOLERANCE, fastest, quantecon_methods, quantecon_model
from suites import MODELS, SUITES

import bellmap as bm

HORIZON, LIMIT = 100, 6


def horizon(make, scale):
    """100 stages, against QuantEcon's backward_induction."""
    mdp = make(scale)
    model, staged = quantecon_model(mdp), mdp.replace(horizon=HORIZON, gamma=mdp.gamma)
    ours, plan = best_time(lambda: bm.solve(staged))
    theirs, (values, _) = best_time(lambda: quantecon.markov.backward_induction(model, HORIZON), 2)
    assert plan.converged
    assert np.allclose(plan.V, values[0], rtol=1e-9, atol=TOLERANCE)
    return ours, theirs


def average(make, scale):
    """Average reward, against QuantEcon's fastest discounted solve of the same model."""
    mdp = make(scale)
    if mdp.space.terminal.any():
        return None
    endless = mdp.replace(average=True)
    ours, best = best_time(lambda: bm.solve(endless))
    P, R, _ = as_pairs(mdp)
    advantages = np.maximum.reduceat(R + P @ best.bias, mdp.space.pair_offsets[:-1]) - best.bias
    assert best.converged
    assert np.allclose(
        advantages, best.gain, rtol=0, atol=TOLERANCE + 1e-14 * np.abs(best.bias).max()
    )
    return ours, fastest(quantecon_methods(mdp), bm.solve(mdp, tol=1e-9), LIMIT)[0]


def small(make, scale):
    """Models of 40 to 4,000 states, solved again and again, against QuantEcon, dense or sparse."""
    mdp = make(scale * 0.02)
    ours, _ = best_time(lambda: bm.solve(mdp), 30)
    truth, forms = bm.solve(mdp, tol=1e-9), [False, True][: 1 + (mdp.n_states <= 500)]
    return ours, min(fastest(quantecon_methods(mdp, dense), truth, LIMIT)[0] for dense in forms)


def named(ours, theirs):
    def measure(make, scale):
        mdp = make(scale * 0.1)
        model, options = quantecon_model(mdp), {"epsilon": 2 * TOLERANCE, "max_iter": 10**6}
        time, best = best_time(lambda: bm.solve(mdp, ours), 3)
        quantecon_methods(make(0.01))  # Compiles its kernels.
        found = in_child(lambda: best_time(lambda: model.solve(theirs, **options).v, 2), LIMIT)
        assert best.converged
        assert not found or np.abs(found[1] - best.V).max() <= 3 * TOLERANCE
        return found and (time, found[0])

    measure.__doc__ = f"{ours} at a tenth of the size, against QuantEcon's same method."
    return measure


def beside_solve(job, kind):
    def measure(make, scale):
        mdp = make(scale)
        solving, best = best_time(lambda: bm.solve(mdp))
        optimal = mdp.space.pair_action[best.table.chosen]
        policy = optimal if kind == "optimal" else kind
        time, result = best_time(lambda: job(mdp, policy=policy))
        value = result.start_value if job is bm.evaluate else result.policy_value
        assert value <= best.start_value + 2 * TOLERANCE
        assert kind != "optimal" or value >= best.start_value - 2 * TOLERANCE
        return time, solving

    measure.__doc__ = f"{job.__name__} of the {kind} policy, against solve."
    return measure


def building(make, scale):
    """from_pairs, against copying the matrix that it is given."""
    P, R, state = as_pairs(make(scale))
    return best_time(lambda: bm.from_pairs(P, R, state, gamma=0.9))[0], best_time(P.copy)[0]


PATHS = {
    "horizon": horizon,
    "average": average,
    "small": small,
    "value-iteration": named("value-iteration", "vi"),
    "policy-iteration": named("policy-iteration", "pi"),
    "modified-policy-iteration": named("modified-policy-iteration", "mpi"),
    **{
        f"{job.__name__}-{kind}": beside_solve(job, kind)
        for job in (bm.evaluate, bm.audit)
        for kind in ("optimal", "uniform")
    },
    "building": building,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", default=list(PATHS))
    parser.add_argument("--suite", choices=list(SUITES), default="families")
    parser.add_argument("--families", nargs="+", choices=list(MODELS), help="in place of a suite")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the size")
    options = parser.parse_args()

    warnings.simplefilter("ignore")
    print_setting("numba", "quantecon")
    for path in options.paths:
        print(PATHS[path].__doc__, end="\n\n")
        print_row("Model", "Time, ms", "Peer, ms", "Speed-up", header=True)
        ratios = []
        for name in options.families or SUITES[options.suite]:
            times = PATHS[path](MODELS[name], options.scale)
            if times and times[1] < np.inf:
                ratios.append(times[1] / times[0])
                print_row(name, *map(milliseconds, times), f"{ratios[-1]:.2f}x")
        print_mean(ratios)


if __name__ == "__main__":
    main()
