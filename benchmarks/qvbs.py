"""Total reward on the Quantitative Verification Benchmark Set, against Storm's sound methods.

The folder holds JANI files and `queries.json`, a list with the keys family, file, constants,
property and answer. Both solvers start from a built model, and both answers must be the published.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import stormpy
from measuring import best_time, in_child, milliseconds, print_mean, print_row, print_setting
from scipy import sparse
from stormpy import environments

import bellmap as bm

SOUND_METHODS = (
    "topological",
    "optimistic_value_iteration",
    "interval_iteration",
    "sound_value_iteration",
)


def built(folder, query):
    """Return Storm's model of a query, and its formula."""
    jani, asked = stormpy.parse_jani_model(
        folder / query["file"], property_filter=[query["property"]]
    )
    if query["constants"]:
        jani, asked = stormpy.instantiate_constants(jani, query["constants"], asked)
    return stormpy.build_model(jani, asked), asked[0].get_raw_formula()


def as_mdp(model, formula):
    """The target ends the episode. In a query for its probability, entering it pays 1."""
    n, matrix, path = model.nr_states, model.transition_matrix, formula.subformula

    def holds(condition):
        flags = np.zeros(n, bool)
        flags[list(stormpy.model_checking(model, condition).get_truth_values_vector())] = True
        return flags

    is_until = path.is_until_formula
    target = holds(path.right_subformula if is_until else path.subformula)
    ends = target | ~holds(path.left_subformula) if is_until else target
    entries = [
        (row, each.column, each.get_value())
        for row in range(matrix.nr_rows)
        for each in matrix.get_row(row)
    ]
    row, column, chance = zip(*entries, strict=True)
    P = sparse.csr_array((chance, (row, column)), shape=(matrix.nr_rows, n))
    state = np.repeat(np.arange(n), np.diff(model.nondeterministic_choice_indices))
    R = P @ (1.0 * target)
    if formula.is_reward_operator_formula:
        rewards, R = model.reward_models[formula.reward_name], 0 * R
        R += np.array(rewards.state_rewards)[state] if rewards.has_state_rewards else 0
        R += rewards.state_action_rewards if rewards.has_state_action_rewards else 0
    options = {
        "start": model.initial_states[0],
        "terminal": np.flatnonzero(ends),
        "terminal_rewards": "drop",
    }
    return bm.from_pairs(P, R, state, gamma=1, minimize="min=" in str(formula), **options)


def storm_time(model, formula, answer, limit):
    """Return the time and the name of Storm's fastest sound method whose answer is right."""
    best = np.inf, "none right in time"
    for name in SOUND_METHODS:
        settings = stormpy.Environment()
        settings.solver().force_soundness = True
        settings.solver().min_max().method = getattr(environments.MinMaxMethod, name.upper())

        def run(settings=settings):
            return stormpy.model_checking(model, formula, environment=settings).get_value(
                model.initial_states[0]
            )

        found = in_child(lambda run=run: best_time(run, 3, 1.0), min(limit, 1 + 6 * best[0]))
        if found and abs(found[1] - answer) <= 2e-6 * max(1, answer):
            best = min(best, (found[0], name.replace("_", " ")))
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--limit", type=float, default=30, help="seconds for each of Storm's methods"
    )
    options = parser.parse_args()

    print_setting("numba", "stormpy")
    print_row("Query", "States", "bellmap, ms", "Storm, ms", "Speed-up", header=True)
    ratios = []
    for query in json.loads((options.folder / "queries.json").read_text()):
        model, formula = built(options.folder, query)
        mdp, answer = as_mdp(model, formula), query["answer"]
        ours, best = best_time(lambda mdp=mdp: bm.solve(mdp))
        assert best.converged
        assert abs(best.start_value - answer) <= best.error_bound + 1e-9 * answer
        theirs, method = storm_time(model, formula, answer, options.limit)
        ratios.append(theirs / ours)
        name = f"{query['family']} {query['property']}"
        print_row(
            name,
            f"{mdp.n_states:,}",
            milliseconds(ours),
            f"{milliseconds(theirs)} ({method})",
            f"{ratios[-1]:.1f}x",
        )
    print_mean(ratios)


if __name__ == "__main__":
    main()
