"""QuantEcon and Storm, each as a set of methods that solve an already built model."""

import numpy as np
import quantecon
from families import as_pairs
from measuring import best_time, in_child
from scipy import sparse

TOLERANCE = 1e-6


def quantecon_model(mdp, dense=False):
    P, R, state = as_pairs(mdp)
    action = np.arange(len(state)) - np.searchsorted(state, state)
    P = P.toarray() if dense else sparse.csr_matrix(P)
    return quantecon.markov.DiscreteDP(R, P, mdp.gamma, state, action)


def quantecon_methods(mdp, dense=False):
    model = quantecon_model(mdp, dense)

    def method(name, **options):
        # Its default of 250 iterations would stop it early without a word.
        return lambda: model.solve(name, epsilon=2 * TOLERANCE, max_iter=10**6, **options).v

    # Its kernels compile on first use, which must happen before any method is timed.
    quantecon.markov.DiscreteDP(
        [1.0, 0.0], sparse.csr_matrix([[1.0], [1.0]]), 0.5, [0, 0], [0, 1]
    ).solve("mpi")
    modified = {f"mpi k={k}": method("mpi", k=k) for k in (50, 3, 10, 200)}
    return (
        {"pi": method("pi")} | modified
        if mdp.n_states <= 20_000
        else modified | {"pi": method("pi")}
    )


def fastest(methods, truth, limit):
    """Return the time and the name of the fastest method whose answer is right."""
    best = np.inf, "none right in time"
    for name, method in methods.items():
        found = in_child(
            lambda method=method: best_time(method, 3, 1.0), min(limit, 1 + 5 * best[0])
        )
        if found and np.abs(found[1] - truth.V).max() <= TOLERANCE + truth.error_bound:
            best = min(best, (found[0], name))
    return best


def storm_methods(mdp):
    """Storm has no discount, so it gets gamma x P and a sink, and rewards shifted above 0."""
    # Imported only here, so that the other peer can be timed without Storm installed.
    import stormpy
    from stormpy import datastructures, environments, models

    P, R, state = as_pairs(mdp)
    n, gamma = mdp.n_states, mdp.gamma
    rows = sparse.block_array(
        [[gamma * P, np.full((len(R), 1), 1 - gamma)], [None, np.ones((1, 1))]]
    ).tocoo()
    order = np.lexsort((rows.col, rows.row))
    builder = datastructures.SparseMatrixBuilder[float](
        force_dimensions=False, has_custom_row_grouping=True
    )
    groups = np.searchsorted(state, np.arange(n + 1)).tolist()
    builder.add_next_values(
        *(each[order].tolist() for each in (rows.row, rows.col, rows.data)), groups
    )
    labels = models.StateLabeling(n + 1)
    labels.add_label("sink")
    labels.add_label_to_state("sink", n)
    labels.add_label("init")
    labels.add_label_to_state("init", 0)
    # With costs alone, minimising them keeps 0 as the value of the ends, which suits Storm.
    sign = -1 if R.max() <= 0 else 1
    shift = max(0, -(sign * R).min())
    rewards = models.SparseRewardModel[float](
        optional_state_action_reward_vector=[*(sign * R + shift), 0]
    )
    parts = models.SparseModelComponents[float](builder.build(), labels, {"r": rewards})
    model = models.SparseMdp[float](parts)
    query = stormpy.parse_properties(f'R{"max" if sign > 0 else "min"}=? [F "sink"]')[0]

    def method(kind):
        settings = stormpy.Environment()
        solver = settings.solver().min_max()
        solver.method = kind
        solver.precision = stormpy.Rational(TOLERANCE * (1 - gamma))
        solver.relative_termination_criterion = False

        def run():
            found = stormpy.model_checking(model, query, environment=settings)
            return sign * (np.array(found.get_value_vector())[:n] - shift / (1 - gamma))

        return run

    kinds = "topological", "value_iteration", "policy_iteration"
    return {
        kind.replace("_", " "): method(getattr(environments.MinMaxMethod, kind.upper()))
        for kind in kinds
    }
