"""`improve`, judged in the true model: on random models, on ICU-Sepsis, and on a large log."""

import argparse
import importlib.util
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import print_row, process_cost

import bellmap as bm


def value_of(world, policy):
    """Return a states x actions policy's true value. What a row of P lacks ends the episode."""
    P, R, start, gamma = world
    chain, paid = np.einsum("sa,sat->st", policy, P), (policy * R).sum(axis=1)
    return start @ np.linalg.solve(np.eye(len(start)) - gamma * chain, paid)


def logged(world, behaviour, episodes, limit, random, pay):
    """Play all episodes side by side. `pay(state, action, ended)` draws the rewards."""
    P, _, start, _ = world
    sums, choices = P.cumsum(axis=2), behaviour.cumsum(axis=1)
    episode, state, steps = np.arange(episodes), random.choice(len(start), episodes, p=start), []
    while len(episode) and len(steps) < limit:
        action = (random.random(len(state))[:, None] > choices[state, :-1]).sum(axis=1)
        draws = random.random(len(state))
        reached = np.concatenate(
            [
                (
                    draws[at : at + 5000, None]
                    > sums[state[at : at + 5000], action[at : at + 5000]]
                ).sum(axis=1)
                for at in range(0, len(state), 5000)
            ]
        )
        ended = reached == len(start)
        columns = {"episode": episode, "step": len(steps), "state": state, "action": action}
        columns |= {"reward": pay(state, action, ended), "terminated": ended}
        steps.append(pd.DataFrame(columns | {"next_state": np.where(ended, state, reached)}))
        episode, state = episode[~ended], reached[~ended]
    return pd.concat(steps, ignore_index=True)


def as_array(result, behaviour):
    """Where the log says nothing, today's practice goes on."""
    policy = behaviour.copy()
    for state in range(len(policy)):
        chances = result.probabilities(state) if state in result.states else {}
        if chances and "unknown" not in chances:
            policy[state] = 0
            policy[state, list(chances)] = list(chances.values())
    return policy


def random_case(seed):
    """Sparse or dense, ending or not, with even, skewed or rare rewards, and any skill today."""
    random = np.random.default_rng(seed)
    n, m = int(np.exp(random.uniform(np.log(4), np.log(100)))), random.integers(2, 7)
    links = random.choice([2, 4, n])
    P = random.exponential(size=(n, m, n)) * (random.random((n, m, n)).argsort(axis=2) < links)
    gamma = random.choice([0.8, 0.9, 0.95, 0.98, 1])
    ending = random.uniform(0.02, 0.2, (n, m, 1)) * (gamma == 1 or random.random() < 0.3)
    P *= (1 - ending) / P.sum(axis=2, keepdims=True)
    R = random.random((n, 1)) * random.choice([0, 1]) + random.random((n, m)) * random.choice(
        [0.1, 1]
    )
    noise = random.choice(["none", "normal", "skewed", "rare"])

    def pay(state, action, _):
        mean, size = R[state, action], len(state)
        draws = {"none": mean, "normal": mean + random.normal(size=size)}
        draws |= {
            "skewed": random.exponential(mean),
            "rare": 10.0 * (random.random(size) < mean / 10),
        }
        return draws[noise]

    start = random.dirichlet(np.ones(n)) if random.random() < 0.5 else np.eye(n)[0]
    world, Q = (P, R, start, gamma), R
    for _ in range(300):
        Q = R + gamma * P @ Q.max(axis=1)
    skill = np.exp(
        random.choice([0, 1, 3]) * (Q - Q.max(axis=1, keepdims=True)) / Q.std(axis=1).mean()
    )
    behaviour = skill * random.dirichlet(np.full(m, random.choice([1, 20])), n)
    behaviour /= behaviour.sum(axis=1, keepdims=True)
    steps, limit = int(10 ** random.uniform(2.3, 4.7)), random.choice([20, 100])
    episodes = max(5, steps // (min(limit, 10) if ending.any() else limit))
    log = logged(world, behaviour, episodes, limit, random, pay)
    return world, behaviour, log, value_of(world, np.eye(m)[Q.argmax(axis=1)])


def judged(seed):
    world, behaviour, log, best = random_case(seed)
    found = bm.improve(log, gamma=world[3])
    today, new = value_of(world, behaviour), value_of(world, as_array(found, behaviour))
    row = {
        "steps": len(log),
        "lost": (today - new) / abs(today),
        "won": (new - today) / (best - today),
    }
    for name, truth in {"value": new, "current": today, "gain": new - today}.items():
        each = getattr(found, name)
        row[name] = each.low - 1e-9 <= truth <= each.high + 1e-9
        row[f"{name} width"] = (each.high - each.low) / abs(today)
        row[f"{name} error"] = (each.estimate - truth) / ((each.high - each.low) / 3.92 + 1e-12)
    return row


def random_models(seeds):
    rows = pd.DataFrame(map(judged, seeds))
    names = "value", "current", "gain"
    print_row(
        "Steps",
        "Logs",
        *(f"Covers {name}" for name in names),
        "Median widths",
        "Worse by 1%, 3%",
        "Of the possible gain",
        header=True,
    )
    bands = {
        "under 1,000": (0, 1000),
        "1,000 to 10,000": (1000, 10_000),
        "more": (10_000, np.inf),
        "all": (0, np.inf),
    }
    for title, (low, high) in bands.items():
        some = rows[rows.steps.between(low, high, "left")]
        widths = ", ".join(f"{some[f'{name} width'].median():.0%}" for name in names)
        shares = (f"{some[name].mean():.0%}" for name in names)
        print_row(
            title,
            len(some),
            *shares,
            widths,
            ", ".join(f"{(some.lost > share).mean():.1%}" for share in (0.01, 0.03)),
            f"{some.won.mean():.0%}",
        )
    sizes = (np.sqrt((rows[f"{name} error"].clip(-4, 4) ** 2).mean()) for name in names)
    print(
        "\nRoot mean square error, in the standard errors claimed:",
        *(f"{each:.2f}" for each in sizes),
    )


def sepsis_world():
    folder = Path(importlib.util.find_spec("icu_sepsis").origin).parent
    with np.load(folder / "envs/assets/dynamics.npz") as arrays:
        P, live = arrays["tx_mat"], slice(713)
        R = (P * arrays["r_mat"]).sum(axis=2)[live]
        return (P[live, :, live], R, arrays["d_0"][live], 1), arrays["expert_policy"][live]


def spibb(log, model, behaviour, threshold):
    """Keep the logged share of pairs seen under `threshold` times; give the rest to the best."""
    counts = np.zeros_like(behaviour)
    np.add.at(counts, (log.state, log.action), 1)
    P, R = np.zeros((*counts.shape, len(counts))), np.zeros_like(counts)
    going = log[~log.terminated]
    np.add.at(P, (going.state, going.action, going.next_state), 1)
    np.add.at(R, (log.state, log.action), log.reward)
    P, R = P / np.maximum(counts, 1)[:, :, None], R / np.maximum(counts, 1)
    seen = counts.sum(axis=1, keepdims=True)
    usual = policy = np.where(seen > 0, counts / np.maximum(seen, 1), behaviour)
    for _ in range(20):
        chain = np.einsum("sa,sat->st", policy, P)
        Q = R + P @ np.linalg.solve(np.eye(len(P)) - 0.999999 * chain, (policy * R).sum(axis=1))
        policy = usual * (counts < threshold)
        best = np.where(counts >= threshold, Q, -np.inf).argmax(axis=1)
        policy[np.arange(len(P)), best] += 1 - policy.sum(axis=1)
    return value_of(model, policy)


def sepsis(seeds):
    world, clinicians = sepsis_world()
    P, R = world[:2]
    print(f"The clinicians' policy is worth {value_of(world, clinicians):.3f}\n")
    print_row(
        "Episodes",
        "Fitted model claims",
        "Its policy",
        "SPIBB 10",
        "SPIBB 50",
        "`improve`",
        "Its interval",
        header=True,
    )
    for episodes in (1000, 10_000, 100_000):
        for seed in seeds:
            random = np.random.default_rng(seed)

            def pay(state, action, ended, random=random):
                return 1.0 * (
                    ended
                    & (
                        random.random(len(state)) * (1 - P[state, action].sum(axis=1))
                        < R[state, action]
                    )
                )

            log = logged(world, clinicians, episodes, 500, random, pay)
            plain, found = bm.solve(bm.from_log(log, gamma=1)), bm.improve(log, gamma=1)
            values = [
                value_of(world, as_array(plain, clinicians)),
                *(spibb(log, world, clinicians, n) for n in (10, 50)),
            ]
            values = plain.start_value, *values, value_of(world, as_array(found, clinicians))
            print_row(
                f"{episodes:,}",
                *(f"{each:.3f}" for each in values),
                f"{found.value.low:.3f} to {found.value.high:.3f}",
            )


def large(_):
    print_row("A million rows", "Seconds", "MB", header=True)
    random, n = np.random.default_rng(0), 1_000_000
    dates = np.tile(pd.date_range("2020-01-01", periods=100).strftime("%d/%m/%Y"), n // 100)
    for states in (50, 2000, 100_000):
        work = random.integers(4, size=n)
        moves = (random.integers(-2, 4 + states // 50, n) - work).reshape(-1, 100).cumsum(axis=1)
        state = ((moves + random.integers(states, size=(n // 100, 1))) % states).ravel()
        cost = random.exponential(1 + work * (state % 7) + state / states).round(2)
        log = pd.DataFrame(
            {
                "machine": np.arange(n) // 100,
                "date": dates,
                "condition": state,
                "work": work,
                "cost": cost,
            }
        )
        with tempfile.TemporaryDirectory() as folder:
            log.sample(frac=1, random_state=0).to_csv(Path(folder) / "log.csv", index=False)
            words = "-m bellmap improve log.csv --gamma 0.95 --json"
            seconds, megabytes = process_cost(words.split(), folder, 1)
        print_row(f"{states:,} states", f"{seconds:.1f}", f"{megabytes:.0f}")


def main():
    tables = {"random": (random_models, 300), "sepsis": (sepsis, 3), "large": (large, 1)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--first-seed", type=int, default=10_000)
    options = parser.parse_args()
    work, count = tables[options.table]
    work(range(options.first_seed, options.first_seed + count))


if __name__ == "__main__":
    main()
