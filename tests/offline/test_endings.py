"""Whether histories end where they stop, against values known in closed form."""

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.histories import GAMMA, histories, worth_of_staying
from tests.support.logs import VISITS, fitted

MONDAY = pd.Timestamp(2024, 1, 1)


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
    assert value(log, terminal="gone") == pytest.approx(worth_of_staying(0.2), rel=0.04)


def test_a_log_that_marks_only_its_cuts():
    stays = np.random.default_rng(0).geometric(0.2, 4000)
    log = histories(np.minimum(stays, 6))
    log["censored"] = is_last(log) & (stays[log.unit] > 6)
    assert value(log) == pytest.approx(worth_of_staying(0.2), rel=0.04)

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
    assert value(log, last_step="continues") == pytest.approx(worth_of_staying(0.2), rel=0.04)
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


HOSPITAL_STAYS = "patient,state,action,reward\n" + "".join(
    f"{n},ill,wait,-1\n{n},ill,treat,-2\n{n},home,,\n" for n in range(4)
)


def test_endings_are_asked_about_where_the_log_suggests_them(folder):
    with pytest.raises(bm.ModelError, match=r"--terminal home.*--last-step"):
        fitted(HOSPITAL_STAYS)
    for options in ({"terminal": "home"}, {"last_step": "ends"}):
        assert fitted(HOSPITAL_STAYS, **options).outcomes("ill", "treat") == [(1, "home", -2, True)]
    prizes = "episode,state,action,reward\n" + "".join(
        f"{n},a,go,0\n{n},a,go,0\n{n},a,go,1\n" for n in range(9)
    )
    with pytest.raises(bm.ModelError, match="reward 1 occurs only where a history stops"):
        fitted(prizes)
    with pytest.raises(bm.ModelError, match="gamma 1 needs histories that end"):
        fitted(VISITS, gamma=1, last_step="continues")
