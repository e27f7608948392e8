"""Models whose steps take time, and their values from the textbook's equations in NumPy."""

import itertools

import numpy as np

import bellmap as bm

N_STATES = 4
N_ACTIONS = 2
# Tijms, A First Course in Stochastic Models (2003), example 6.1.1, in costs a day.
MAINTENANCE_GAIN = 0.4337899543


def maintenance(**objective):
    wear = {
        1: (0.9, 0.1, 0, 0, 0),
        2: (0, 0.8, 0.1, 0.05, 0.05),
        3: (0, 0, 0.7, 0.1, 0.2),
        4: (0, 0, 0, 0.5, 0.5),
    }
    repair_costs = {2: 7, 3: 7, 4: 5, 5: 10}

    def actions(condition):
        return {1: ["run"], 5: ["repair"]}.get(condition, ["run", "repair"])

    def outcomes(condition, action):
        if action == "repair":
            return [(1, 1, repair_costs[condition])]
        return [(chance, to, 0) for to, chance in enumerate(wear[condition], start=1)]

    def days(condition, action):
        return 2 if condition == 5 else 1

    return bm.from_function(1, actions, outcomes, duration=days, minimize=True, **objective)


class RandomTimes:
    """A model in which every step can lead anywhere, with durations or in continuous time.

    The arrays are by state and action. In continuous time, `duration` is one over the total rate.
    """

    def __init__(self, seed, *, in_continuous_time=False, spread=10):
        generator = np.random.default_rng(seed)
        shape = N_STATES, N_ACTIONS
        self.in_continuous_time = in_continuous_time
        self.chances = generator.dirichlet(np.ones(N_STATES), shape)
        self.duration = spread ** generator.uniform(-0.5, 0.5, shape)
        self.revenue = generator.random(shape)
        # In continuous time this is a reward rate, and otherwise it is paid once a step.
        self.cost = generator.random(shape)

    def model(self, **objective):
        options = {"reward": "revenue - cost", **objective}
        if self.in_continuous_time:
            return bm.from_rates(
                0, range(N_ACTIONS), self._events, reward_rate=self._cost_rate, **options
            )
        return bm.from_function(
            0, range(N_ACTIONS), self._outcomes, duration=self._duration, **options
        )

    def _events(self, state, action):
        for to, chance in enumerate(self.chances[state, action]):
            paid = {"revenue": self.revenue[state, action]}
            yield chance / self.duration[state, action], to, paid

    def _cost_rate(self, state, action):
        return {"cost": self.cost[state, action]}

    def _outcomes(self, state, action):
        paid = {"revenue": self.revenue[state, action], "cost": self.cost[state, action]}
        return [(chance, to, paid) for to, chance in enumerate(self.chances[state, action])]

    def _duration(self, state, action):
        return self.duration[state, action]

    def step_rewards(self, revenue=1, cost=-1):
        """Return what each step is expected to pay in all, without discounting."""
        costs = self.cost * self.duration if self.in_continuous_time else self.cost
        return revenue * self.revenue + cost * costs

    def values(self, policy, gamma, **weights):
        """Return V for an array of probabilities by state and action."""
        rewards = self.step_rewards(**weights)
        discount = gamma**self.duration
        if self.in_continuous_time:
            rate = 1 / self.duration
            discount = rate / (rate - np.log(gamma))
            rewards = discount * rewards
        chain = np.einsum("sa,sat->st", policy * discount, self.chances)
        return np.linalg.solve(np.eye(N_STATES) - chain, (policy * rewards).sum(axis=1))

    def step_shares(self, policy):
        """Return each pair's share of the steps in the long run."""
        chain = np.einsum("sa,sat->st", policy, self.chances)
        equations = np.vstack([chain.T - np.eye(N_STATES), np.ones(N_STATES)])
        stationary, *_ = np.linalg.lstsq(equations, np.eye(N_STATES + 1)[-1])
        return stationary[:, np.newaxis] * policy

    def gain(self, policy, **weights):
        """Return the mean reward of a step over its mean duration."""
        shares = self.step_shares(policy)
        return (shares * self.step_rewards(**weights)).sum() / (shares * self.duration).sum()


def every_policy():
    """Yield each deterministic policy of `RandomTimes`, as an array of probabilities."""
    for actions in itertools.product(range(N_ACTIONS), repeat=N_STATES):
        yield np.eye(N_ACTIONS)[list(actions)]
