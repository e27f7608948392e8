"""Sutton and Barto's figure 4.3: value iteration on the gambler's problem.

The upper panel has the values after some sweeps, which work in place as the book's do. The lower
panel has the smallest best stake. With a coin that wins 0.4 of the time, the gambler stakes
everything at a capital of 50, but need stake only 1 at 51.
"""

import matplotlib.pyplot as plt

import bellmap as bm


def main():
    gambler = bm.load("gambler")
    solutions = {f"sweep {k}": bm.solve(gambler, "gauss-seidel", sweeps=k) for k in (1, 2, 3, 32)}
    best = bm.solve(gambler)
    solutions["final"] = best

    capitals = range(1, 100)
    figure, (upper, lower) = plt.subplots(2, figsize=(8, 8), layout="constrained")
    for name, solution in solutions.items():
        upper.plot(capitals, [solution.value(capital) for capital in capitals], label=name)
    upper.set(xlabel="capital", ylabel="chance of reaching 100")
    upper.legend()
    lower.bar(capitals, [best.action(capital) for capital in capitals])
    lower.set(xlabel="capital", ylabel="smallest best stake")
    figure.savefig("figure_4_3.png")
    for capital in (25, 50, 51, 75):
        print(f"capital {capital}: stake {best.action(capital)}, value {best.value(capital):.4f}")
    return solutions


if __name__ == "__main__":
    main()
