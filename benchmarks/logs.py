"""`improve`, judged in the true model: on random models, kinds of log, ICU-Sepsis and size."""

import argparse
import importlib.util
import tempfile
from dataclasses import astuple, dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import print_row, process_cost

import bellmap as bm

FIGURES = "value", "current", "gain"


@dataclass
class Case:
    """A log, the true model and behaviour that made it, and the options that it needs."""

    world: tuple
    behaviour: np.ndarray
    log: pd.DataFrame
    options: dict = field(default_factory=dict)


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
    return Case(world, behaviour, log)


def optimal_value(world):
    P, R, _, gamma = world
    Q = R
    for _ in range(300):
        Q = R + gamma * P @ Q.max(axis=1)
    return value_of(world, np.eye(R.shape[1])[Q.argmax(axis=1)])


def judged(case):
    """Return what `improve` claims of a log against the truth. A refusal claims nothing."""
    world, behaviour = case.world, case.behaviour
    try:
        advice = bm.improve(case.log, gamma=world[3], **case.options)
    except bm.BellmapError:
        return {"steps": len(case.log), "answered": False}
    today = value_of(world, behaviour)
    new = value_of(world, as_array(advice, behaviour))
    row = {
        "steps": len(case.log),
        "answered": True,
        "changed": bool(advice.changes),
        "lost": (today - new) / abs(today),
        "won": (new - today) / (optimal_value(world) - today + 1e-12),
    }
    sign = -1 if advice.objective.minimize else 1
    truths = {"value": sign * new, "current": sign * today, "gain": new - today}
    for name, truth in truths.items():
        interval = getattr(advice, name)
        width = interval.high - interval.low
        row[name] = interval.low - 1e-9 <= truth <= interval.high + 1e-9
        row[f"{name} width"] = width / abs(today)
        row[f"{name} error"] = (interval.estimate - truth) / (width / 3.92 + 1e-12)
    return row


def coverage_cells(rows):
    """Return how many logs were answered and refused, and how often each interval held."""
    answers = rows[rows.answered]
    shares = [f"{answers[name].mean():.0%}" if len(answers) else "" for name in FIGURES]
    return [len(answers), len(rows) - len(answers), *shares]


def random_models(seeds):
    rows = pd.DataFrame(judged(random_case(seed)) for seed in seeds)
    print_row(
        "Steps",
        "Answered",
        "Refused",
        *(f"Covers {name}" for name in FIGURES),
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
        band = rows[rows.steps.between(low, high, "left")]
        answers = band[band.answered]
        print_row(
            title,
            *coverage_cells(band),
            ", ".join(f"{answers[f'{name} width'].median():.0%}" for name in FIGURES),
            ", ".join(f"{(answers.lost > share).mean():.1%}" for share in (0.01, 0.03)),
            f"{answers.won.mean():.0%}",
        )
    sizes = (np.sqrt((rows[f"{name} error"].clip(-4, 4) ** 2).mean()) for name in FIGURES)
    print(
        "\nRoot mean square error, in the standard errors claimed:",
        *(f"{size:.2f}" for size in sizes),
    )


def small_case(random, episodes, limit, leaving=0.0, noise=1.0):
    """Log a few states that mix well. A step ends the history with about the chance `leaving`."""
    n, m = random.integers(2, 7), random.integers(2, 4)
    P = random.dirichlet(np.ones(n), (n, m))
    P *= 1 - leaving * random.uniform(0.5, 1.5, (n, m, 1))
    R = random.uniform(1, 2, (n, m))
    world = P, R, random.dirichlet(np.ones(n)), random.choice([0.9, 0.95, 0.98])
    behaviour = random.dirichlet(np.full(m, 5), n)

    def pay(state, action, _):
        return R[state, action] + noise * random.normal(size=len(state))

    return Case(world, behaviour, logged(world, behaviour, episodes, limit, random, pay))


def customers_who_leave(random):
    case = small_case(random, episodes=300, limit=1000, leaving=0.1)
    case.log = case.log.drop(columns=["next_state", "terminated"])
    case.options = {"last_step": "ends"}
    return case


def short_without_next_states(random):
    case = small_case(random, episodes=2000, limit=random.integers(3, 6), leaving=0.2)
    case.log = case.log.drop(columns="next_state")
    return case


def done_at_a_step_limit(random):
    case = small_case(random, episodes=100, limit=20)
    case.log = case.log.drop(columns="terminated").assign(done=case.log.step == 19)
    case.options = {"last_step": "continues"}
    return case


def price_list(random):
    case = small_case(random, episodes=50, limit=40, noise=0.0)
    prices = case.log[["state", "action", "reward"]].drop_duplicates()
    case.log = case.log.drop(columns="reward")
    case.options = {"reward_table": prices}
    return case


def wearing_machine(random, limits):
    """Log new machines that are run, repaired or replaced. The last grade costs far the most."""
    n = random.integers(6, 15)
    wear, mending = random.uniform(0.2, 0.7), random.uniform(0.4, 0.9)
    P = np.zeros((n, 3, n))
    for grade in range(n):
        P[grade, 0, min(grade + 1, n - 1)] += wear
        P[grade, 0, grade] += 1 - wear
        P[grade, 1, max(grade - 2, 0)] += mending
        P[grade, 1, grade] += 1 - mending
        P[grade, 2, 0] = 1
    running = random.uniform(10, 40) * np.arange(n)
    running[-1] *= random.choice([2, 5, 20])
    replacing = np.full(n, random.uniform(300, 1200))
    costs = np.column_stack([running, running + random.uniform(50, 250), replacing])
    world = P, -costs, np.eye(n)[0], random.choice([0.9, 0.95, 0.98])
    behaviour = np.tile(random.dirichlet([80, 15, 5]), (n, 1))
    episodes = random.choice([100, 300, 1000])

    def pay(state, action, _):
        return costs[state, action]

    log = logged(world, behaviour, episodes, random.integers(*limits), random, pay)
    return Case(world, behaviour, log.rename(columns={"reward": "cost"}))


def growing_queue(random, limits):
    """Log a queue that starts empty and tends to grow, at a cost that rises ever faster."""
    n = 40
    arriving = random.uniform(0.2, 0.45)
    serving = arriving * random.uniform(0.7, 1.1) + np.array([0, random.choice([0, 0.1])])
    P = np.zeros((n, 2, n))
    for length in range(n):
        P[length, :, min(length + 1, n - 1)] += 0.9 * arriving
        P[length, :, max(length - 1, 0)] += 0.9 * serving
        P[length, :, length] += 1 - 0.9 * (arriving + serving)
    costs = np.arange(n)[:, None] ** random.uniform(1.5, 3) + [0, random.uniform(1, 8)]
    world = P, -costs, np.eye(n)[0], random.choice([0.8, 0.9, 0.95])
    behaviour = np.tile(random.dirichlet([10, 10]), (n, 1))

    def pay(state, action, _):
        return costs[state, action]

    episodes = random.choice([20, 50, 100])
    log = logged(world, behaviour, episodes, random.integers(*limits), random, pay)
    return Case(world, behaviour, log.rename(columns={"reward": "cost"}))


def rare_loss_case(random, has_shown):
    """Log a shortcut that earns more but now and then loses far more, until a loss shows or not."""
    while True:
        chance = 10 ** random.uniform(-3, -1.7)
        loss = random.uniform(1.5, 4) * 10 / chance
        world = np.ones((1, 2, 1)), np.array([[100, 110 - chance * loss]]), np.ones(1), 0.95
        behaviour = np.array([[0.9, 0.1]])

        def pay(_, action, __, chance=chance, loss=loss):
            is_lost = (action == 1) & (random.random(len(action)) < chance)
            return random.normal(100 + 10 * action, 15) - loss * is_lost

        log = logged(world, behaviour, 50, 40, random, pay)
        if (log.reward < -loss / 2).any() == has_shown:
            return Case(world, behaviour, log), loss


def rare_losses(random, has_shown):
    return rare_loss_case(random, has_shown)[0]


def renamed(log, random):
    """Return the log with new numbers for its states, actions and histories, in a new order."""
    states = random.permutation(log[["state", "next_state"]].max(axis=None) + 1)
    actions = random.permutation(log.action.max() + 1)
    episodes = random.permutation(log.episode.max() + 1)
    log = log.assign(
        episode=episodes[log.episode],
        state=states[log.state],
        action=actions[log.action],
        next_state=states[log.next_state],
    )
    return log.sample(frac=1, random_state=random), states, actions


def is_the_same_when_renamed(case, random):
    log, states, actions = renamed(case.log, random)
    first = bm.improve(case.log, gamma=case.world[3])
    second = bm.improve(log, gamma=case.world[3])
    for name in FIGURES:
        if not np.allclose(astuple(getattr(first, name)), astuple(getattr(second, name))):
            return False
    changes = {(states[change.state], actions[change.action]) for change in first.changes}
    return changes == {(change.state, change.action) for change in second.changes}


def ordinary(random):
    return small_case(random, episodes=20, limit=30)


KINDS = {
    'Customers who leave, `last_step="ends"`': customers_who_leave,
    "3 to 5 steps that end or are cut, no next state": short_without_next_states,
    '`done` at a step limit, `last_step="continues"`': done_at_a_step_limit,
    "A wearing machine, 4 to 8 steps": partial(wearing_machine, limits=(4, 9)),
    "A wearing machine, 9 to 20 steps": partial(wearing_machine, limits=(9, 21)),
    "A wearing machine, 40 to 80 steps": partial(wearing_machine, limits=(40, 81)),
    "A queue with skewed costs, 12 to 45 steps": partial(growing_queue, limits=(12, 46)),
    "A rare large loss that showed": partial(rare_losses, has_shown=True),
    "A rare large loss that never showed": partial(rare_losses, has_shown=False),
    "Rewards from a price list": price_list,
    "Labels in a random order": ordinary,
}


def kinds(seeds):
    covers = [f"Covers {name}" for name in FIGURES]
    print_row("Kind of log", "Answered", "Refused", *covers, "Harmful advice", header=True)
    for title, make in KINDS.items():
        cases = (make(np.random.default_rng(seed)) for seed in seeds)
        rows = pd.DataFrame(map(judged, cases), columns=["answered", "changed", "lost", *FIGURES])
        answers = rows[rows.answered]
        is_harmful = answers.changed.astype(bool) & (answers.lost > 0.01)
        print_row(title, *coverage_cells(rows), f"{is_harmful.mean():.0%}" if len(answers) else "")

    n_same = 0
    for seed in seeds:
        random = np.random.default_rng(seed)
        n_same += is_the_same_when_renamed(ordinary(random), random)
    print(f"\nRenaming and shuffling changed nothing in {n_same} of {len(seeds)} logs.")

    is_warned = []
    for seed in seeds:
        case, loss = rare_loss_case(np.random.default_rng(seed), has_shown=False)
        advice = bm.improve(case.log, gamma=case.world[3])
        if advice.rare_loss is not None:
            is_warned.append(advice.rare_loss.size <= loss)
    print(
        f"Of {len(is_warned)} gains that an unseen loss cancelled, the verdict named a loss no "
        f"larger than the true one for {sum(is_warned)}."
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
    tables = {
        "random": (random_models, 300),
        "kinds": (kinds, 200),
        "sepsis": (sepsis, 3),
        "large": (large, 1),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--seeds", type=int, help="how many seeds to use")
    options = parser.parse_args()
    work, count = tables[options.table]
    work(range(options.first_seed, options.first_seed + (options.seeds or count)))


if __name__ == "__main__":
    main()
