"""Searches of a graph give on arrays what their kernels give."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bellmap.planning.graph import reachability
from tests.support.ragged import dense_moves, each_seed, ragged_problem
from tests.support.ways import compiled_and_on_arrays


def without_dead_ends(problem, usable, _):
    reachability._drop_dead_ends(problem, usable)
    return usable


def same_label(labels):
    """Return which states share a label, since the labels themselves are arbitrary."""
    return (labels[:, None] == labels) & (labels >= 0)


def end_components(problem, usable, _):
    component, inside = reachability.maximal_end_components(problem, usable)
    return np.append(same_label(component), inside)


SEARCHES = {
    "forwards": lambda problem, _, goals: reachability.reachable_from(problem, goals),
    "backwards": reachability.steps_to,
    "two steps": lambda problem, usable, goals: reachability.steps_to(problem, usable, goals, 2),
    "attractor": lambda problem, usable, goals: reachability.attractor_policy(
        problem, usable, usable & goals[problem.pair_state]
    ),
    "ending": lambda problem, *_: reachability.ending_attractor_policy(problem),
    "loops": lambda problem, usable, _: reachability.self_loop_pairs(problem, usable),
    "circling": lambda problem, *_: problem.circling,
    "dead ends": without_dead_ends,
    "end components": end_components,
    "almost sure": lambda problem, *_: reachability.almost_sure_pairs(problem),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_a_search_agrees_with_its_kernel(name):
    for seed in range(30):

        def search(seed=seed):
            # A new problem has nothing cached from the other way.
            problem = ragged_problem(seed)
            random = np.random.default_rng(seed)
            usable = random.random(problem.n_pairs) < 0.7
            goals = random.random(problem.n_states) < 0.1
            return SEARCHES[name](problem, usable, goals)

        assert_array_equal(*compiled_and_on_arrays(search), err_msg=f"seed {seed}")


@each_seed
def test_regions_are_the_states_that_reach_each_other_and_come_successors_first(seed):
    problem = ragged_problem(seed)
    links = np.eye(problem.n_states)
    np.add.at(links, problem.pair_state, dense_moves(problem))
    reaches = np.linalg.matrix_power(links > 0, problem.n_states)
    sources, targets = np.nonzero(reaches)
    for regions in compiled_and_on_arrays(lambda: ragged_problem(seed).regions):
        assert_array_equal(same_label(regions), reaches & reaches.T)
        assert (regions[sources] >= regions[targets]).all()
