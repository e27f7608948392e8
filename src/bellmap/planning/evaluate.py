"""`evaluate` finds the exact values of a given policy."""

import dataclasses
from functools import partial

import numpy as np

from bellmap._util.arrays import Floats
from bellmap._util.errors import BellmapError, require_count
from bellmap._util.keywords import with_keyword_hints
from bellmap._util.progress import Progress
from bellmap._util.threads import using_threads
from bellmap.model.mdp import MDP, refuse_unlisted, require_model
from bellmap.model.plain import work_size
from bellmap.planning.answer import Answer
from bellmap.planning.by_stage import induction_by_stage
from bellmap.planning.objectives.drivers import DRIVERS
from bellmap.planning.on_demand import with_coarse_grid, with_totals_and_occupancy
from bellmap.planning.problem import Problem
from bellmap.planning.solution import explaining_failures, solution_of
from bellmap.planning.tolerance import Tolerance
from bellmap.planning.tracker import Tracker
from bellmap.planning.warm_start import evaluate_from_values
from bellmap.results.solution import Solution
from bellmap.sources.policies.policy import Policy, PolicyLike, policy_of
from bellmap.sources.timed import translate, with_weights


@with_keyword_hints
def evaluate(
    mdp: MDP,
    policy: PolicyLike,
    tol: float | Tolerance | None = None,
    *,
    sweeps: int | None = None,
    threads: int | None = None,
) -> Solution:
    """Find the values of a given policy, with a proved bound on their error.

    Under discounted or total reward, the values solve the Bellman equation of the policy pi
    (Sutton and Barto, section 3.5):

        Q(s, a) = r(s, a) + gamma x the sum over s' of P(s' | s, a) V(s')
        V(s) = the sum over a of pi(a | s) Q(s, a)

    Under a horizon there are values for each stage, and under average reward a gain and a bias.

    Args:
        mdp: The model, which includes its objective.
        policy: A solution, run or agent; a mapping or function from each state to its action,
            or to a mapping from actions to probabilities; a list of actions in state order; a
            states x actions array of probabilities; or "uniform". Under a horizon, a function may
            take the stage as its second argument. It can read a state's named variables as fields.
        tol: The largest error to allow in any value, as for `solve`.
        sweeps: Return the values as they stand after this many sweeps of iterative policy
            evaluation from 0 (section 4.1). Each sweep reads only the values of the one before.
            This applies to discounted and total reward only.
        threads: The most threads to use, as for `solve`.

    Returns:
        A `Solution` whose `method` is "evaluation". Its V and Q are those of the given policy.
        Its `probabilities` are the policy's, and its `action` is the policy's likeliest action.
        Its `greedy()` is the policy that is greedy for its values.

    Raises:
        ModelError: If the policy has no value, as when it gains without bound at gamma 1.
        BellmapError: If the policy does not fit the model, or `tol` or `sweeps` is invalid.

    Example:
        >>> import bellmap as bm
        >>> line = bm.lineworld(3, gamma=0.9)
        >>> bm.evaluate(line, {0: 1, 1: 1}).V.round(2).tolist()
        [0.9, 1.0, 0.0]
        >>> bm.evaluate(line, "uniform").V.round(2).tolist()
        [0.65, 0.79, 0.0]
        >>> bm.evaluate(line, "uniform", sweeps=1).V.tolist()
        [0.0, 0.5, 0.0]
    """
    require_model(mdp, "evaluate", may_be_unlisted=True)
    tol = Tolerance.of(tol)
    if sweeps is not None:
        refuse_unlisted(mdp, "sweeps")
        sweeps = require_count("sweeps", sweeps, low=0)
        if not DRIVERS[mdp.objective.kind].has_sweeps:
            raise BellmapError("sweeps applies to discounted and total reward only")
    with using_threads(threads, work_size(mdp)):
        played = policy_of(mdp, policy)
        if mdp.unlisted is not None:
            from bellmap.planning.factored.policies import evaluate_policy

            solution = with_totals_and_occupancy(evaluate_policy(mdp, played, tol))
        elif mdp.staging is not None:
            solution = _evaluate_by_stage(mdp, played, tol)
        elif mdp.timing is not None:
            solution = _evaluate_in_time(mdp, played, sweeps, tol)
        else:
            solution = _evaluate_ordinary(mdp, played, sweeps, tol)
    return with_coarse_grid(solution, partial(evaluate, tol=tol, threads=threads))


def _evaluate_ordinary(mdp: MDP, played: Policy, sweeps: int | None, tol: Tolerance) -> Solution:
    problem = Problem.of(mdp)
    if sweeps is None:
        return evaluate_warm_started(mdp, problem, played, None, tol)
    return _evaluate_by_sweeps(mdp, problem, played, sweeps, tol)


def _evaluate_by_stage(mdp: MDP, played: Policy, tol: Tolerance) -> Solution:
    with Progress("Evaluating") as progress:
        tracker = Tracker(progress)
        answer = induction_by_stage(mdp, tracker, played)
    assert answer.stages is not None
    stages = dataclasses.replace(answer.stages, mixes=played.mixes)
    return solution_of(mdp, dataclasses.replace(answer, stages=stages), "evaluation", tol, tracker)


def _evaluate_in_time(mdp: MDP, played: Policy, sweeps: int | None, tol: Tolerance) -> Solution:
    translation = translate(mdp)
    translated_policy = Policy(translation.weights_for(played.weights))
    solution = _evaluate_ordinary(translation.model, translated_policy, sweeps, tol)
    table = translation.put_back(solution.table)
    if table.weights is not None:
        # The way there and back would round the user's own probabilities.
        table = with_weights(table, played.weights)
    return dataclasses.replace(solution, table=table)


def _evaluate_by_sweeps(
    mdp: MDP, problem: Problem, played: Policy, sweeps: int, tol: Tolerance
) -> Solution:
    """Run value iteration on the policy's Markov chain, which is iterative policy evaluation."""
    from bellmap.planning.objectives.partial import run_to_limit, unfinished_answer

    chain = problem.mixed_chain(played.weights)
    with Progress("Evaluating") as progress:
        tracker = Tracker(progress, limit=sweeps)
        iterate = run_to_limit(chain, "value-iteration", 0, tracker)
    answer = unfinished_answer(chain, iterate, tracker.iterations, sweeps, lookahead="Q-values")
    # The chain has Q-values only for the policy, and the result needs them for every action.
    answer = dataclasses.replace(answer, pair_values=problem.bellman_q(iterate.values))
    return _solution_of_policy(mdp, problem, played, answer, tol, tracker)


def evaluate_warm_started(
    mdp: MDP, problem: Problem, played: Policy, first: Floats | None, tol: Tolerance
) -> Solution:
    """Evaluate a policy, starting from `first`, which are values in the terms of `problem`."""
    kind = mdp.objective.kind
    with Progress("Evaluating") as progress, explaining_failures(mdp):
        tracker = Tracker(progress)
        answer = evaluate_from_values(problem, kind, played, first, tol.aim_for(problem), tracker)
    return _solution_of_policy(mdp, problem, played, answer, tol, tracker)


def _solution_of_policy(
    mdp: MDP, problem: Problem, played: Policy, answer: Answer, tol: Tolerance, tracker: Tracker
) -> Solution:
    """Return an answer's values with the given policy, and not one that is greedy for them."""
    likeliest_pairs = problem.greedy(played.weights)
    answer = dataclasses.replace(answer, chosen=likeliest_pairs, is_best=played.weights > 0)
    solution = solution_of(mdp, answer, "evaluation", tol, tracker)
    return _add_action_probabilities(solution, problem, played, answer)


def _add_action_probabilities(
    solution: Solution, problem: Problem, policy: Policy, answer: Answer
) -> Solution:
    """Record the probabilities of a policy that plays at random in its solution.

    Actions that are played together are not thereby as good as each other, so they do not all stay
    flagged as best. The solution of a deterministic policy is returned as it is.
    """
    table = solution.table
    if policy.mixes and table.stages:
        stages = dataclasses.replace(table.stages, mixes=policy.mixes)
        table = dataclasses.replace(
            table, stages=stages, is_best=problem.played_pairs(answer.chosen)
        )
        return dataclasses.replace(solution, table=table)

    is_deterministic = np.count_nonzero(policy.weights) == np.count_nonzero(problem.acting)
    if is_deterministic:
        return solution

    q_of_likeliest = np.repeat(answer.pair_values[answer.chosen], np.diff(problem.pair_offsets))
    ties_with_likeliest = answer.is_best & (answer.pair_values == q_of_likeliest)
    table = dataclasses.replace(table, weights=policy.weights, is_best=ties_with_likeliest)
    return dataclasses.replace(solution, table=table)
