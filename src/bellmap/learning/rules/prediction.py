"""Rules that only `estimate` uses. Sections are Sutton and Barto's.

The first two run where each state has one pair, whose Q-value is V. `estimate.py` explains why.
"""

from bellmap._util.arrays import Floats
from bellmap._util.jit import inlined
from bellmap.learning.rules.learner_state import LearnerState, Step, pairs_of, td_update
from bellmap.learning.rules.linear import pair_value
from bellmap.learning.rules.multi_step import RecentSteps, append_step, update_by_traces


@inlined
def td_lambda(learner: LearnerState, step: Step, lam: float) -> None:
    """Section 12.2, with accumulating traces: z <- gamma x lambda x z + x(s).

    Then w += alpha x delta x z, where delta = r + gamma x V(s') - V(s).
    """
    future = 0.0 if step.terminated else learner.q[step.next_pair]
    error = step.reward + learner.gamma * future - learner.q[step.pair]
    decay = 0.0 if step.last else learner.gamma * lam
    update_by_traces(learner, step.pair, error, decay, False)


@inlined
def lambda_return(learner: LearnerState, step: Step, lam: float) -> None:
    """Section 12.1: once the episode is over, each target is G = r + gamma x the future.

    That future is (1 - lambda) x V(s') + lambda x the next step's G.
    """
    episode: RecentSteps = learner.memory
    length = append_step(episode, step)
    if not step.last:
        return

    # Each reward is replaced by its step's target, before any value changes.
    targets = episode.rewards
    future = 0.0 if step.terminated else learner.q[step.next_pair]
    for time in range(length - 1, -1, -1):
        targets[time] += learner.gamma * future
        value = pair_value(learner.features, learner.weights, episode.pairs[time])
        future = (1 - lam) * value + lam * targets[time]
    for time in range(length):
        td_update(learner, episode.pairs[time], targets[time])


@inlined
def off_policy_td(learner: LearnerState, step: Step) -> None:
    """Section 11.1: w += alpha x rho x delta x x(s), where rho = pi(a | s) / b(a | s).

    The memory holds rho for each pair. Live, it is one number, which is that of the latest step.
    V is kept in the first pair of each state.
    """
    ratios: Floats = learner.memory
    rho = ratios[min(step.pair, len(ratios) - 1)]
    first_pair = pairs_of(learner, step.state).start
    future = 0.0 if step.terminated else learner.q[pairs_of(learner, step.next_state).start]
    value = learner.q[first_pair]
    error = step.reward + learner.gamma * future - value
    td_update(learner, first_pair, value + rho * error)
