"""The deep Q-network learner, DQN.

`dqn.py` holds the public class, and `training.py` holds the algorithm. Only `networks.py` uses
PyTorch, and it is imported only when training starts.
"""
