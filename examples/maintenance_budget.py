"""Which roads to repair in each of thirty years, with at most 90 a year to spend on a kilometre.

A road's grade falls from 0 (new) to 4 (broken), and a worse road costs its users more. A patch
gains one grade, and rebuilding makes the road new. The model follows one kilometre, so the policy's
probabilities are the shares of a large network that get each treatment.
"""

import matplotlib.pyplot as plt

import bellmap as bm

DELAY_COST = [0, 40, 150, 400, 900]
PRICE = {"nothing": 0, "patch": 300, "rebuild": 1000}
NETWORK = {0: 0.2, 1: 0.3, 2: 0.25, 3: 0.15, 4: 0.1}


def outcomes(grade, work):
    repaired = {"nothing": grade, "patch": max(grade - 1, 0), "rebuild": 0}[work]
    paid = {"spend": PRICE[work], "delay": DELAY_COST[repaired]}
    yield 0.75, repaired, paid
    yield 0.25, min(repaired + 1, 4), paid


def main():
    roads = bm.from_function(
        NETWORK,
        list(PRICE),
        outcomes,
        reward="delay + spend",
        minimize=True,
        horizon=30,
        gamma=0.97,
    )
    best = bm.solve(roads, at_most={"spend": 90}, each_stage=True)
    bm.show(best)
    print(f"without the limit, the cost would be {bm.solve(roads).start_value:.0f}")

    figure, ax = plt.subplots(figsize=(9, 3.6), layout="constrained")
    bm.plot(best, kind="stages", ax=ax)
    ax.set(title="The commonest work on each grade of road", xlabel="year", ylabel="grade")
    figure.savefig("maintenance_budget.png")
    return best


if __name__ == "__main__":
    main()
