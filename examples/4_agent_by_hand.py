"""Lesson 4: an agent in plain Python, in a loop of your own."""

import matplotlib.pyplot as plt

import bellmap as bm

SIZE, GOAL = 10, 5
world = bm.lineworld(SIZE, goal=GOAL, gamma=0.9)

# A policy is only a table. Fill it in by hand: Q[state] has a value for -1 and one for +1.
by_hand = bm.QLearningAgent([-1, 1], gamma=0.9)
for position in range(SIZE):
    by_hand.Q[position] = [0, 1] if position < GOAL else [1, 0]
bm.show(by_hand, world)

# Or let experience fill it in.
agent = bm.QLearningAgent([-1, 1], alpha=0.5, gamma=0.9, epsilon=0.3, seed=0)
for episode in range(1000):
    position = episode % SIZE
    while position != GOAL:
        move, _index = agent.act(position)
        next_position = min(max(position + move, 0), SIZE - 1)
        arrived = next_position == GOAL
        agent.learn(position, move, 1 if arrived else 0, next_position, arrived)
        position = next_position

# Each step away from the goal multiplies the value by gamma.
grade = bm.audit(world, agent)
bm.show(agent, grade)

figure, ax = plt.subplots(figsize=(8, 3.6), layout="constrained")
positions = [position for position in range(SIZE) if position != GOAL]
for index, (name, offset) in enumerate([("Q(left)", -0.2), ("Q(right)", 0.2)]):
    heights = [agent.Q[position][index] for position in positions]
    ax.bar([position + offset for position in positions], heights, width=0.4, label=name)
ax.text(GOAL, 0.05, "goal", horizontalalignment="center")
ax.set(title="The agent takes the move with the taller bar", xlabel="position", xticks=range(SIZE))
ax.legend()
figure.savefig("4_agent_by_hand.png")
