"""Models with stages or time, as a modeller would translate them by hand into ordinary ones."""

import numpy as np

import bellmap as bm
from tests.support.timed import N_ACTIONS

EXAM_HORIZON = 4


def exam(fee=1.0, **objective):
    """Return a model of costs in which states and actions come and go with the stage.

    The state counts the papers that were passed, so it cannot be above the stage. Tutoring is on
    offer at odd stages only, and the state 4 is reached only as the horizon runs out.
    """

    def actions(passed, stage):
        if passed > stage:
            raise ValueError("no episode gets here")
        return ["rest", "sit", "tutor"] if stage % 2 else ["sit", "rest"]

    def outcomes(passed, action, stage):
        if action == "rest":
            return [(0.9, passed, 0.3 * passed), (0.1, "left", 4)]
        chance = 0.9 if action == "tutor" else 0.7 - 0.1 * stage
        cost = 1 + fee if action == "tutor" else 1
        return [(chance, passed + 1, cost), (1 - chance, passed, cost)]

    mdp = bm.from_function(
        0,
        actions,
        outcomes,
        by_stage=True,
        terminal=lambda state: state == "left",
        horizon=EXAM_HORIZON,
        minimize=True,
        **objective,
    )
    return mdp.replace(final_values=lambda passed: 3.0 * max(3 - passed, 0))


def with_stage_in_state(mdp):
    """Return the episodic model over (state, stage), which it reads through `outcomes` alone."""
    final_values = dict(zip(mdp.states, mdp.final_values, strict=True))

    def actions(place):
        return mdp.actions_in(*place)

    def outcomes(place, action):
        state, stage = place
        for chance, next_state, reward, terminated in mdp.outcomes(state, action, stage):
            if terminated:
                yield chance, "over", reward
            elif stage + 1 == mdp.horizon:
                yield chance, "over", reward + mdp.gamma * final_values[next_state]
            else:
                yield chance, (next_state, stage + 1), reward

    return bm.from_function(
        (mdp.states[int(mdp.start.argmax())], 0),
        actions,
        outcomes,
        terminal=lambda place: place == "over",
        gamma=mdp.gamma,
        minimize=mdp.objective.minimize,
    )


def uniformised(times, gamma=None, cost=1.0):
    """Return the ordinary model of `RandomTimes` in continuous time (Puterman, section 11.5).

    Without a gamma it is for average reward. Its values are those of deterministic policies.
    """
    rate = 1 / times.duration
    top_rate = 1.25 * rate.max()
    reward_rates = rate * times.revenue - cost * times.cost
    if gamma is None:
        objective = {"average": True}
        rewards = reward_rates
    else:
        interest = -np.log(gamma)
        objective = {"gamma": top_rate / (top_rate + interest)}
        rewards = reward_rates / (top_rate + interest)

    def outcomes(state, action):
        chances = times.chances[state, action] * rate[state, action] / top_rate
        chances[state] += 1 - chances.sum()
        return [(chance, to, rewards[state, action]) for to, chance in enumerate(chances)]

    return bm.from_function(0, range(N_ACTIONS), outcomes, **objective)


def as_mapping(probabilities):
    """Return a policy of `RandomTimes` by its labels."""
    return {state: dict(enumerate(row)) for state, row in enumerate(probabilities.tolist())}
