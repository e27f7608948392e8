"""Up to what age an operation is worth its risk, if mortality rises with age.

An illness leaves 80% of the quality of life. An operation cures it, but its risk of death is six
times the year's own. Each stage is a year, from the age of 60 to 100, and the reward is
quality-adjusted life years. A patient does best to have the operation at once or never, so the
life table gives the value in closed form.
"""

import matplotlib.pyplot as plt
import numpy as np

import bellmap as bm

MORTALITY = 0.005 * np.exp(0.08 * np.arange(40))


def actions(health, year):
    return ["wait", "operate"] if health == "ill" else ["wait"]


def outcomes(health, action, year):
    risk = MORTALITY[year] * (6 if action == "operate" else 1)
    next_health = "well" if action == "operate" else health
    yield 1 - risk, next_health, 1 if next_health == "well" else 0.8
    yield risk, "dead", 0


def closed_form(year):
    life_expectancy = np.cumprod(1 - MORTALITY[year:]).sum()
    return life_expectancy * max(0.8, (1 - 6 * MORTALITY[year]) / (1 - MORTALITY[year]))


def main():
    patient = bm.from_function("ill", actions, outcomes, by_stage=True, horizon=40, terminal="dead")
    best = bm.solve(patient)
    bm.show(best)
    print(f"the life table gives {closed_form(0):.4f} years at 60")

    figure, ax = plt.subplots(figsize=(8, 4), layout="constrained")
    years = np.arange(40)
    q = {
        action: np.array([best.q_value("ill", action, stage=year) for year in years])
        for action in ("operate", "wait")
    }
    ax.bar(60 + years, q["operate"] - q["wait"])
    ax.set(title="Operate where the bar is above 0", xlabel="age")
    ax.set_ylabel("quality-adjusted years gained\nby operating now rather than waiting")
    figure.savefig("treatment_by_age.png")
    return best


if __name__ == "__main__":
    main()
