"""Shapes that were kept out of sight until all tuning was over. `scale` multiplies their size."""

import numpy as np
from families import grid_of, model_of
from further import between, reverting
from scipy import stats


def advertising(scale=1.0, seed=0):
    """Spend on goodwill, which decays, against a rival whose own goodwill wanders."""
    n = round(700 * scale**0.5)
    n_rival = round(30 * scale**0.5)
    goodwill, rival, spent = grid_of(n, n_rival, 8)
    levels, weights = between(0.94 * goodwill + 0.02 * n * np.sqrt(spent), n)
    next_rival, rival_chances = reverting(n_rival, 0.9, 5)
    successors = levels[:, :, None] * n_rival + next_rival[rival][:, None]
    chances = weights[:, :, None] * rival_chances[rival][:, None]
    share = (goodwill / n + 0.05) / (goodwill / n + rival / n_rival + 0.1)
    profit = (20 + seed) * share - spent
    return model_of(n * n_rival, successors.reshape(-1, 10), chances.reshape(-1, 10), profit, 0.98)


def pricing(scale=1.0, seed=0):
    """Keep a price that inflation erodes, or pay a menu cost to move it, as costs wander."""
    n = round(400 * scale**0.5)
    n_costs = round(41 * scale**0.5)
    price, cost, choice = grid_of(n, n_costs, 21)
    posted = np.where(choice == 0, price, (choice * (n - 1)) // 20)
    eroded = np.maximum(posted[:, None] - np.arange(3), 0)
    next_cost, cost_chances = reverting(n_costs, 0.95, 5)
    successors = eroded[:, :, None] * n_costs + next_cost[cost][:, None]
    chances = np.array([0.3, 0.5, 0.2])[:, None] * cost_chances[cost][:, None]
    level = 1 + posted / n
    profit = 10 * (level - 0.8 - 0.5 * cost / n_costs) * level**-4
    profit -= np.where(choice == 0, 0, 0.05 + 0.01 * seed)
    return model_of(n * n_costs, successors.reshape(-1, 15), chances.reshape(-1, 15), profit, 0.996)


def dosing(scale=1.0, seed=0):
    """Dose a tumour of sensitive and resistant cells, while the drug's toxicity builds up."""
    n = round(70 * scale**0.5)
    sensitive, resistant, toxicity, dose = grid_of(n, n, 12, 4)
    sensitive_grows, resistant_grows, recovers = grid_of(2, 2, 2)
    next_sensitive = np.clip((sensitive - dose)[:, None] + 2 * sensitive_grows, 0, n - 1)
    next_resistant = np.clip(resistant[:, None] + 2 * resistant_grows - 1, 0, n - 1)
    next_toxicity = np.clip((toxicity + dose)[:, None] - 1 - recovers, 0, 11)
    successors = np.ravel_multi_index((next_sensitive, next_resistant, next_toxicity), (n, n, 12))
    resistant_rate = (0.55 - 0.3 * sensitive / n + 0.02 * dose)[:, None]
    chances = np.where(resistant_grows, resistant_rate, 1 - resistant_rate)
    chances *= np.where(sensitive_grows, 0.6, 0.4) * 0.5
    burden = ((sensitive + resistant) / n) ** 2 + (0.004 + 0.001 * seed) * toxicity**2
    return model_of(12 * n * n, successors, chances, -burden, 0.99)


def transplant(scale=1.0, seed=0):
    """Accept an offered organ or wait, as health declines; then the next patient comes."""
    n = round(600 * scale)
    n_grades = 30
    health, grade, accepts = grid_of(n, n_grades, 2)
    waited = np.clip(health[:, None] + np.array([1, 0, -2, -9]), 0, n - 1)
    newcomer = np.array([5, 6, 7, 8]) * n // 10
    is_replaced = (accepts == 1) | (health == 0)
    next_health = np.where(is_replaced[:, None], newcomer, waited)
    successors = next_health[:, :, None] * n_grades + np.arange(n_grades)
    offers = 0.8 ** np.arange(n_grades)
    chances = np.outer([0.2, 0.45, 0.3, 0.05], offers / offers.sum()).ravel()
    benefit = accepts * (grade - 8 - seed) * (1.2 - health / n)
    reward = np.where(health == 0, -50, benefit)
    return model_of(n * n_grades, successors.reshape(-1, 4 * n_grades), chances, reward, 0.997)


def pig(scale=1.0, seed=0):
    """Roll a die again or bank the turn's total, against a rival who scores at random."""
    n = round(60 * scale ** (1 / 3))
    mine, theirs, turn, rolls = grid_of(n, n, n, 2)
    face = np.arange(1, 7)
    rival_points = np.array([0, 0, 0, 8, 14, 20 + seed])
    goes_on = (rolls[:, None] == 1) & (face > 1)
    next_mine = np.broadcast_to(np.where(rolls, mine, mine + turn)[:, None], goes_on.shape)
    next_theirs = theirs[:, None] + np.where(rolls[:, None], np.where(face > 1, 0, 7), rival_points)
    next_turn = np.where(goes_on, turn[:, None] + face, 0)
    wins = next_mine + next_turn >= n
    loses = ~wins & (next_theirs >= n)
    # A game that is over is followed by a new one.
    successors = np.where(wins | loses, 0, (next_mine * n + next_theirs) * n + next_turn)
    return model_of(n**3, successors, 1 / 6, wins.mean(1) - loses.mean(1), 0.99)


def pursuit(scale=1.0, seed=0):
    """Chase a target that walks at random in a square room, and reappears when it is caught."""
    n = round(17 * scale**0.25)
    row, column, target_row, target_column, move = grid_of(n, n, n, n, 5)
    down = np.array([0, 1, -1, 0, 0])
    right = np.array([0, 0, 0, 1, -1])
    is_caught = (row == target_row) & (column == target_column)
    target_row = np.where(is_caught, (row + n // 2) % n, target_row)
    target_column = np.where(is_caught, (column + n // 3) % n, target_column)
    places = [
        (row + down[move])[:, None],
        (column + right[move])[:, None],
        target_row[:, None] + down,
        target_column[:, None] + right,
    ]
    successors = np.ravel_multi_index(places, (n,) * 4, mode="clip")
    reward = np.where(is_caught, 10 + seed, 0) - np.where(move == 0, 0, 0.1)
    return model_of(n**4, successors, 0.2, reward, 0.97)


def cruise(scale=1.0, seed=0):
    """Follow a car whose speed wanders, with a cost for the gap, for fuel and for a crash."""
    n = round(160 * scale)
    n_speeds = 25
    gap, speed, lead, throttle = grid_of(n, n_speeds, n_speeds, 5)
    gaps, weights = between(gap + 0.4 * (lead - speed), n)
    next_speed = np.clip(speed + throttle - 2, 0, n_speeds - 1)
    next_lead = np.clip(lead[:, None] + np.arange(-1, 2), 0, n_speeds - 1)
    successors = (gaps * n_speeds + next_speed[:, None])[:, :, None] * n_speeds + next_lead[:, None]
    chances = weights[:, :, None] * np.array([0.15, 0.7, 0.15])
    cost = 0.002 * (gap - 10 - speed) ** 2 + (0.3 + 0.05 * seed) * (throttle - 2) ** 2
    cost += np.where(gap == 0, 100, 0)
    n_states = n * n_speeds**2
    return model_of(n_states, successors.reshape(-1, 6), chances.reshape(-1, 6), -cost, 0.98)


def caching(scale=1.0, seed=0):
    """Choose which of three cached files gives way to the one just requested, if any does."""
    n = round(16 * scale**0.25)
    *slots, request, evicted = grid_of(n, n, n, n, 4)
    is_hit = np.any([slot == request for slot in slots], 0)
    kept = [np.where(evicted == place, request, slot) for place, slot in enumerate(slots)]
    # Each file links to six others, and popular files are linked to more often.
    popularity = 1 / np.arange(1, n + 1)
    links = np.random.default_rng(seed).choice(n, (n, 6), p=popularity / popularity.sum())
    links[:, 0] = (np.arange(n) + 1) % n
    successors = np.ravel_multi_index(kept, (n, n, n))[:, None] * n + links[request]
    cost = np.where(is_hit, 0, 1 + request % 3) + np.where(evicted < 3, 0.3, 0)
    return model_of(n**4, successors, [0.3, 0.25, 0.2, 0.1, 0.1, 0.05], -cost, 0.99)


def inspection(scale=1.0, seed=0):
    """Run, test or overhaul a process whose state is hidden, on a grid of beliefs."""
    n = round(40_000 * scale)
    point, action = grid_of(n, 3)
    belief = np.where(action == 2, 0, point / (n - 1))
    prior = (belief + 0.01 * (1 - belief))[:, None]
    defects = np.arange(5)
    if_sound = stats.binom.pmf(defects, 4, np.array([0.2, 0.05, 0.2])[action, None])
    if_faulty = stats.binom.pmf(defects, 4, np.array([0.3, 0.6, 0.3])[action, None])
    evidence = prior * if_faulty + (1 - prior) * if_sound
    successors, weights = between((n - 1) * prior * if_faulty / evidence, n)
    chances = weights * evidence[:, :, None]
    cost = 5 * belief + np.array([0, 0.6, 20 + seed])[action]
    return model_of(n, successors.reshape(-1, 10), chances.reshape(-1, 10), -cost, 0.995)


def dividends(scale=1.0, seed=0):
    """An insurer pays dividends and buys reinsurance, and must raise capital if it is ruined."""
    n = round(2500 * scale)
    surplus, payout, cover = grid_of(n, 6, 4)
    paid = np.minimum(surplus, 4 * payout)
    claims = np.append(0, np.round(np.geomspace(2, 400, 15))).astype(int)
    chances = np.append(0, claims[1:] ** -0.9)
    chances *= 0.6 / chances.sum()
    chances[0] = 0.4
    retained = 1 - cover / 5
    income = (surplus - paid + 12 - 2.6 * cover)[:, None]
    after = np.round(income - retained[:, None] * claims).astype(int)
    reward = paid - (1.5 + 0.1 * seed) * (np.maximum(-after, 0) @ chances)
    return model_of(n, np.clip(after, 0, n - 1), chances, reward, 0.999)


HOLDOUT = {
    make.__name__: make
    for make in (
        advertising,
        pricing,
        dosing,
        transplant,
        pig,
        pursuit,
        cruise,
        caching,
        inspection,
        dividends,
    )
}
