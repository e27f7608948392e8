"""An update rule, a way to explore and an agent, as a user would write them."""

import math
import random
from collections import defaultdict

from bellmap import extend


@extend.update_rule
def Mine(learner, step):
    future = 0.0 if step.terminated else extend.max_q(learner, step.next_state)
    extend.td_update(learner, step.pair, step.reward + learner.gamma * future)


def next_value(learner, step):
    return 0.0 if step.terminated else learner.q[step.next_pair]


@extend.exploration
def Ucb(learner, state, c=1.0):
    best, found = -math.inf, 0
    for pair in extend.pairs_of(learner, state):
        score = learner.q[pair] + c / math.sqrt(learner.visits[pair] + 1e-9)
        if score > best:
            best, found = score, pair
    return found


class Tutorial:
    def __init__(self, n_actions, gamma, rate=0.1):
        self.n_actions, self.gamma, self.rate = n_actions, gamma, rate
        self.Q = defaultdict(float)

    def act(self, state):
        scores = [(self.Q[state, a], random.random(), a) for a in range(self.n_actions)]
        return random.randrange(self.n_actions) if random.random() < 0.3 else max(scores)[2]

    def learn(self, state, action, reward, next_state, done):
        future = 0 if done else max(self.Q[next_state, a] for a in range(self.n_actions))
        self.Q[state, action] += self.rate * (reward + self.gamma * future - self.Q[state, action])
