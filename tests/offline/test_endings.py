"""Whether histories end where they stop, and how often, against values known in closed form."""

import numpy as np
import pandas as pd
import pytest

import bellmap as bm

GAMMA = 0.95
MONDAY = pd.Timestamp(2024, 1, 1)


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


def is_last(log):
    return log.step == log.groupby("unit").step.transform("max")


def with_next_states(log):
    return log.assign(next_state=log.groupby("unit").state.shift(-1).fillna("light"))


def dated(log, first_days, gap=7):
    days = np.asarray(first_days)[log.unit] + gap * log.step
    return log.drop(columns="step").assign(date=MONDAY + pd.to_timedelta(days, "D"))


def value(log, gamma=GAMMA, **options):
    """The value of the logged behaviour, which must not depend on the order of the rows."""
    in_order = bm.improve(log, gamma=gamma, **options).current.estimate
    shuffled = bm.improve(log.sample(frac=1, random_state=0), gamma=gamma, **options)
    assert shuffled.current.estimate == pytest.approx(in_order)
    return in_order


def worth(leaving):
    return 1 / (1 - GAMMA * (1 - leaving))


RANDOM = np.random.default_rng(1)
ENTRY = RANDOM.integers(0, 20, 60)
WEEKDAY = RANDOM.integers(0, 5, 60)
STAYS = RANDOM.geometric(0.1, 60)
STAGGERED = histories(30 - ENTRY)


def by_month(log):
    month = ENTRY[log.unit] + log.step
    return log.drop(columns="step").assign(year=2020 + month // 12, month=month % 12 + 1)


def on_days_of_the_month(log):
    parts = by_month(log).assign(day=1 + log.unit % 28)[["year", "month", "day"]]
    return log.drop(columns="step").assign(date=pd.to_datetime(parts))


def at_irregular_visits():
    log = histories([80] * 30)
    gaps = pd.Series(np.random.default_rng(0).integers(3, 30, len(log)))
    day = gaps.groupby(log.unit).cumsum()
    return log.assign(step=day)[day < 600]


CUT = {
    "one length": histories([12] * 20),
    "one history": histories([300]),
    "a budget of steps": histories([50] * 11 + [17]),
    "one export date": dated(STAGGERED, 7 * ENTRY),
    "different weekdays": dated(STAGGERED, 7 * ENTRY + WEEKDAY),
    "different days of the month": on_days_of_the_month(STAGGERED),
    "year and month": by_month(STAGGERED),
    "one length from different dates": dated(histories([12] * 60), 7 * ENTRY),
    "a length or the export date": dated(histories(np.minimum(30 - ENTRY, 18)), 7 * ENTRY),
    "irregular visits": at_irregular_visits(),
    "missing rows": histories([30] * 40).sample(frac=0.8, random_state=0),
    "none is marked as ended": histories(STAYS).assign(terminated=False),
}
MAY_END = {
    "months from 0": histories(np.minimum(STAYS, 24)),
    "a few long histories": histories([400, 520, 310]),
    "two histories": histories([40, 30]),
    "one of many stops early": histories([20] * 10 + [6] + [20] * 10),
    "some stop a step early": histories([2, 1, 2, 2] * 20),
    "before the export date": dated(histories(np.minimum(STAYS, 30 - ENTRY)), 7 * ENTRY + WEEKDAY),
    "by year and month": by_month(histories(np.minimum(STAYS, 30 - ENTRY))),
    "months before leaving": histories(STAYS).assign(step=lambda log: log.step - STAYS[log.unit]),
    "with next states": with_next_states(histories(STAYS)),
    "an empty column of endings": histories(STAYS).assign(terminated=None),
}


@pytest.mark.parametrize("kind", CUT)
def test_a_record_that_was_plainly_cut_goes_on(kind):
    assert value(CUT[kind]) == pytest.approx(20)


@pytest.mark.parametrize("kind", MAY_END)
def test_histories_that_may_have_ended_are_asked_about(kind):
    log = MAY_END[kind]
    with pytest.raises(bm.ModelError, match=r"stop at different times.*--last-step"):
        value(log)
    assert value(log, last_step="continues") == pytest.approx(20)
    assert value(log, gamma=1, last_step="ends") == pytest.approx(len(log) / log.unit.nunique())


def test_a_terminal_state_marks_the_endings_and_the_other_histories_are_cut():
    random = np.random.default_rng(0)
    stays = random.geometric(0.2, 4000)
    log = histories(np.minimum(stays + 1, random.integers(2, 9, 4000)))
    is_gone = log.step == stays[log.unit]
    log.loc[is_gone, ["state", "action", "reward"]] = "gone", None, 0
    assert value(log, terminal="gone") == pytest.approx(worth(0.2), rel=0.04)


def test_a_log_that_marks_only_its_cuts():
    stays = np.random.default_rng(0).geometric(0.2, 4000)
    log = histories(np.minimum(stays, 6))
    log["censored"] = is_last(log) & (stays[log.unit] > 6)
    assert value(log) == pytest.approx(worth(0.2), rel=0.04)

    budget = histories([20, 20, 20, 7])
    assert value(budget.assign(truncated=budget.step == 19)) == pytest.approx(20)

    moved_away = histories([12] * 20 + [3, 5] + [12])
    moved_away["truncated"] = is_last(moved_away) & (moved_away.step < 11)
    with pytest.raises(bm.ModelError, match=r"may be cut short too.*--last-step"):
        value(moved_away)
    assert value(moved_away, last_step="continues") == pytest.approx(20)


@pytest.mark.parametrize("form", [with_next_states, pd.DataFrame])
@pytest.mark.parametrize("lengths", [[20] * 50, [20] * 2, [200], [20] * 5 + [7]])
def test_endings_at_a_step_limit_are_asked_about(lengths, form):
    log = form(histories(lengths))
    log["done"] = is_last(log)
    with pytest.raises(bm.ModelError, match=rf"reaches {lengths[0]} steps.*--last-step"):
        value(log)
    assert value(log, last_step="continues") == pytest.approx(20)
    returns = (1 - GAMMA ** np.array(lengths)) / (1 - GAMMA)
    assert value(log, last_step="ends") == pytest.approx(returns.mean())
    assert value(log.assign(truncated=log.done)) == pytest.approx(20)


@pytest.mark.parametrize("form", [with_next_states, pd.DataFrame])
def test_episodes_that_end_early_or_pile_up_at_a_limit(form):
    log = form(histories(np.minimum(np.random.default_rng(0).geometric(0.2, 4000), 4)))
    log["done"] = is_last(log)
    with pytest.raises(bm.ModelError, match=r"reaches 4 steps.*--last-step"):
        value(log)
    assert value(log, last_step="continues") == pytest.approx(worth(0.2), rel=0.04)
    within_the_limit = sum((0.8 * GAMMA) ** step for step in range(4))
    assert value(log, last_step="ends") == pytest.approx(within_the_limit, rel=0.02)


def test_endings_at_the_export_date_are_asked_about():
    log = dated(STAGGERED.assign(done=is_last(STAGGERED)), 7 * ENTRY)
    with pytest.raises(bm.ModelError, match="lasts until the log stops"):
        value(log)
    assert value(log, last_step="continues") == pytest.approx(20)


def test_an_ending_in_a_row_of_its_own_does_not_make_an_ordinary_state_terminal():
    log = histories([11] * 30)
    log["done"] = is_last(log)
    log.loc[log.done, ["action", "reward"]] = None, 0
    with pytest.raises(bm.ModelError, match="reaches 10 steps"):
        value(log)
    assert value(log, last_step="continues") == pytest.approx(20)


def test_a_fixed_length_that_the_states_show_is_no_limit():
    log = histories([3] * 100)
    log["done"] = is_last(log)
    staged = log.assign(state=log.state + log.step.astype(str))
    assert value(staged) == pytest.approx(1 + GAMMA + GAMMA**2)
    finished = with_next_states(log)
    finished.loc[finished.done, "next_state"] = "finished"
    assert value(finished, gamma=1) == pytest.approx(3)
    assert value(histories([1] * 100).assign(done=True)) == pytest.approx(1)


def test_episodes_that_all_run_to_their_ends_are_seldom_asked_about():
    asked = 0
    for seed in range(60):
        random = np.random.default_rng(seed)
        log = histories(random.geometric([0.5, 0.1, 0.02][seed % 3], 30), seed)
        try:
            bm.from_log(log.assign(done=is_last(log)), gamma=GAMMA)
        except bm.ModelError:
            asked += 1
    assert asked <= 2


def customers(count, follow_up, seed):
    """Light users leave with the chance 0.3 and heavy ones with 0.1; leaving costs 5."""
    random = np.random.default_rng(seed)
    limits = follow_up(random, count)
    log = histories(limits, seed)
    log["terminated"] = random.random(len(log)) < np.where(log.state == "light", 0.3, 0.1)
    log["reward"] = random.normal(2, 1, len(log)) - 5 * log.terminated
    earlier_endings = log.groupby("unit").terminated.cumsum() - log.terminated
    log["step"] += (limits.max() - limits)[log.unit] * (follow_up is until_one_date)
    return log[earlier_endings == 0]


def for_two_steps(_, count):
    return np.full(count, 2)


def for_random_times(random, count):
    return random.geometric(0.5, count)


def until_one_date(random, count):
    return random.integers(1, 5, count)


@pytest.mark.parametrize("follow_up", [for_two_steps, for_random_times, until_one_date])
def test_endings_count_as_often_as_they_occur(follow_up):
    log = customers(20_000, follow_up, seed=0)
    mdp = bm.from_log(log, gamma=GAMMA)
    for state, leaving in {"light": 0.3, "heavy": 0.1}.items():
        outcomes = mdp.outcomes(state, "wait")
        ending = sum(outcome.probability for outcome in outcomes if outcome.terminated)
        reward = sum(outcome.probability * outcome.reward for outcome in outcomes)
        assert ending == pytest.approx(leaving, abs=0.02)
        assert reward == pytest.approx(2 - 5 * leaving, abs=0.1)


@pytest.mark.parametrize("follow_up", [for_two_steps, for_random_times, until_one_date])
def test_intervals_from_short_histories_hold(follow_up):
    held = 0
    for seed in range(20):
        current = bm.improve(customers(400, follow_up, seed), gamma=GAMMA).current
        held += current.low <= worth(0.2) <= current.high
    assert held >= 17


def test_a_gain_from_fewer_endings_is_not_overstated():
    """Waiting loses 30% of the customers, and an offer 15%."""
    errors = []
    for seed in range(8):
        random = np.random.default_rng(seed)
        log = histories(for_random_times(random, 3000), seed)
        log["terminated"] = random.random(len(log)) < np.where(log.action == "wait", 0.3, 0.15)
        log["reward"] = random.normal(1, 0.5, len(log))
        log = log[log.groupby("unit").terminated.cumsum() == log.terminated]
        advice = bm.improve(log, gamma=GAMMA)
        waiting = np.mean([advice.probabilities(state).get("wait", 0) for state in advice.states])
        errors.append(advice.gain.estimate - (worth(0.15 + 0.15 * waiting) - worth(0.225)))
    assert np.mean(errors) == pytest.approx(0, abs=0.2)
