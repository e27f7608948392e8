"""Random models that vary by stage, and their values by plain backward induction."""

import functools

import numpy as np

import bellmap as bm

STATES = ["a", "b", "c", "d"]
ACTIONS = ["x", "y", "z"]
WEIGHTS = {"revenue": 1, "cost": -1}


class RandomStages:
    """A model whose actions, probabilities and named rewards are drawn anew for each stage."""

    def __init__(self, seed, horizon=5, gamma=0.9):
        generator = np.random.default_rng(seed)
        self.horizon = horizon
        self.gamma = gamma
        self.final_values = dict(zip(STATES, generator.normal(size=len(STATES)), strict=True))
        self.table = {}
        for stage in range(horizon):
            for state in STATES:
                actions = generator.permutation(ACTIONS)[: generator.integers(1, 4)].tolist()
                self.table[state, stage] = {each: _draw(generator) for each in sorted(actions)}

    def actions(self, state, stage):
        return list(self.table[state, stage])

    def outcomes(self, state, action, stage):
        return self.table[state, stage][action]

    def model(self, start="a"):
        mdp = bm.from_function(
            start,
            self.actions,
            self.outcomes,
            by_stage=True,
            terminal=lambda state: state == "end",
            reward=WEIGHTS,
            horizon=self.horizon,
            gamma=self.gamma,
        )
        final_values = {each: self.final_values[each] for each in STATES if each in mdp.states}
        return mdp.replace(final_values=final_values)

    def truth(self, policy=None, weights=WEIGHTS):
        """Return V(state, stage) and Q(state, action, stage), at the optimum or under a policy.

        A policy maps a state and a stage to the probability of each action. With other `weights`
        than the model's, the final values are left out.
        """

        def q(state, action, stage):
            total = 0
            for chance, next_state, paid in self.outcomes(state, action, stage):
                reward = sum(weight * paid[name] for name, weight in weights.items())
                total += chance * (reward + self.gamma * value(next_state, stage + 1))
            return total

        @functools.cache
        def value(state, stage):
            if state == "end":
                return 0
            if stage == self.horizon:
                return self.final_values[state] if weights == WEIGHTS else 0
            if policy is None:
                return max(q(state, action, stage) for action in self.actions(state, stage))
            chances = policy(state, stage)
            return sum(chance * q(state, action, stage) for action, chance in chances.items())

        return value, q

    def uniform(self, state, stage):
        actions = self.actions(state, stage)
        return dict.fromkeys(actions, 1 / len(actions))


def _draw(generator):
    next_states = generator.permutation([*STATES, "end"])[:3].tolist()
    chances = generator.dirichlet(np.ones(3)).tolist()
    return [
        (chance, state, {"revenue": 3 * generator.random(), "cost": generator.random()})
        for chance, state in zip(chances, next_states, strict=True)
    ]
