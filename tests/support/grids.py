"""Models with continuous variables."""

import numpy as np

import bellmap as bm

SAVED_SHARE = 0.65 * 0.95


def growth(n_points, **options):
    """Capital k yields k^0.65, a share of which is saved. The rest pays its logarithm."""

    def step(state, saved_share, event):
        output = state.capital**0.65
        return saved_share * output, np.log((1 - saved_share) * output)

    variables = {"capital": bm.Grid(np.geomspace(0.01, 2, n_points))}
    shares = np.linspace(0.3, 0.9, 100)
    return bm.from_variables(variables, shares, {0: 1}, step, gamma=0.95, **options)


def growth_value(capital):
    """The closed form of `growth`."""
    share = SAVED_SHARE
    constant = (np.log(1 - share) + share * np.log(share) / (1 - share)) / 0.05
    return constant + 0.65 * np.log(capital) / (1 - share)


def spender(**options):
    """Any whole amount up to the cash may be spent, and is the reward."""
    return bm.from_variables(
        {"cash": bm.Grid(range(5))},
        range(5),
        {0: 1},
        lambda state, amount, event: (state.cash - amount, amount),
        allowed=lambda state, amount: amount <= state.cash,
        **options,
    )
