"""DQN. Only training imports PyTorch."""
