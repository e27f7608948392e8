"""Play in a live Gymnasium environment, for tabular learners and for DQN alike.

`live_env.py` steps the environment. `observations.py` and `numbering.py` turn its spaces into
numbered states and actions. `greedy_play.py` tries a learned policy out, and `following.py` lets a
learner estimate the value of a fixed policy.
"""
