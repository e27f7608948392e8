"""Lesson 5: look at a learned policy, then check one that only looks right."""

import bellmap as bm

FIELD = """
S....
.....
.....
.....
....G
"""
field = bm.gridworld(FIELD, gamma=0.9, step_reward=-1, goal_reward=10)

run = bm.learn(field, seed=0)
bm.show(run)
bm.plot(run, kind="values", path="values.png")

PLAUSIBLE = """
RRRRD
LRRDD
RRRRD
RURLD
RUURG
"""
# Played from the start it is perfect, so no number of test episodes would find a fault.
# Yet (1,0) walks into the edge for ever, and (3,2) and (3,3) point at each other.
grade = bm.audit(field, policy=PLAUSIBLE)
bm.show(grade)
bm.plot(grade, path="5_see_what_was_learned.png")
