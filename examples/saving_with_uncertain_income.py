"""How much to save when income is uncertain, with assets as a continuous variable.

A household earns 1 in work and 0.1 out of it, and its luck changes in one year out of ten. It
cannot borrow, savings pay 3%, and its utility is the logarithm of what it spends. Solving its Euler
equation by the endogenous grid method gives mean assets of 5.66 in the long run.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm


def cash(state):
    return 1.03 * state.assets + state.income


def step(state, spending, luck_changes):
    assets = np.minimum(cash(state) - spending, 30)
    income = np.where(luck_changes, 1.1 - state.income, state.income)
    return (assets, income), {"utility": np.log(spending), "assets": state.assets}


def main():
    household = bm.from_variables(
        {"assets": bm.Grid(30 * np.linspace(0, 1, 501) ** 2), "income": [0.1, 1.0]},
        np.geomspace(0.1, 2, 1000),
        {True: 0.1, False: 0.9},
        step,
        allowed=lambda state, spending: spending <= cash(state),
        start=(0, 1.0),
        reward="utility",
        minimize=False,
        gamma=0.96,
    )
    best = bm.solve(household)
    long_run = bm.evaluate(household.replace(average=True), best)
    print(bm.verdict(best))
    print(f"in work and with assets of 2.5, spend {best.action((2.5, 1.0))}")
    print(f"mean assets are {long_run.totals['assets']:.2f} in the long run; the truth is 5.66")

    figure, ax = plt.subplots(figsize=(8, 4), layout="constrained")
    assets = np.linspace(0, 15, 151)
    for name, income in {"in work": 1.0, "out of work": 0.1}.items():
        ax.plot(assets, [best.action((amount, income)) for amount in assets], label=name)
    ax.set(xlabel="assets", ylabel="the best amount to spend in a year", ylim=(0, None))
    ax.legend()
    figure.savefig("saving_with_uncertain_income.png")
    return long_run


if __name__ == "__main__":
    main()
