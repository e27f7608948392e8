"""Logs whose value depends only on how often their histories end."""

import numpy as np
import pandas as pd

GAMMA = 0.95


def histories(lengths, seed=0):
    """Every step pays 1, whatever the state and the action."""
    random = np.random.default_rng(seed)
    unit = np.repeat(np.arange(len(lengths)), lengths)
    log = pd.DataFrame({"unit": unit})
    return log.assign(
        step=log.groupby("unit").cumcount(),
        state=random.choice(["light", "heavy"], len(log)),
        action=random.choice(["wait", "offer"], len(log)),
        reward=1,
    )


def worth_of_staying(leaving):
    return 1 / (1 - GAMMA * (1 - leaving))
