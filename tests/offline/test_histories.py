"""However a log is kept, it gives the same histories, or a question."""

import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.logs import steps

LOG = steps(12, 30).drop(columns="terminated")
PLAIN = LOG.drop(columns="next_state")
WEEKS = pd.Timestamp(2023, 10, 30) + pd.to_timedelta(7 * LOG.step, "D")
MONTHS = pd.to_datetime({"year": 2021 + LOG.step // 12, "month": LOG.step % 12 + 1, "day": 1})


def fingerprint(log, **options):
    return bm.from_log(log, gamma=0.9, **options).fingerprint


def shuffled(log):
    return log.sample(frac=1, random_state=1)


def dated(**columns):
    return shuffled(PLAIN.drop(columns="step").assign(**columns))


@pytest.mark.parametrize(
    ("times", "form"),
    [
        *((WEEKS, each) for each in ("%d-%b-%y", "%d %b %y", "%a %d/%m/%Y", "%d%m%Y", "%G-W%V")),
        *((MONTHS, each) for each in ("%m.%Y", "%B %y", "%b-%y", "%Y%m", "%YM%m", "%m/%Y")),
    ],
)
def test_dates_in_more_spellings(folder, times, form):
    dated(date=times.dt.strftime(form)).to_csv("log.csv", index=False)
    assert fingerprint("log.csv") == fingerprint(PLAIN)


def test_a_two_digit_year_that_may_lead_is_asked_about():
    log = dated(date=WEEKS.dt.strftime("%y-%m-%d"))
    with pytest.raises(bm.ModelError, match="--dates ymd"):
        fingerprint(log)
    assert fingerprint(log, dates="ymd") == fingerprint(PLAIN)


@pytest.mark.parametrize(
    "log",
    [
        dated(created_at=WEEKS.dt.strftime("%Y-%m-%d")),
        dated(when=WEEKS),
        dated(time=WEEKS - WEEKS.min()),
        dated(week=WEEKS.dt.isocalendar().week.astype(int), date=WEEKS, day=WEEKS.dt.day_name()),
        dated(year=MONTHS.dt.year, month=MONTHS.dt.month),
        shuffled(PLAIN.assign(day=PLAIN.step % 7)),
        PLAIN.assign(episode=[f"{'Mm'[at % 2]}{n}" for at, n in enumerate(PLAIN.episode)]),
        PLAIN.assign(truncated=False),
        PLAIN.drop(columns="episode").assign(done=False),
    ],
)
def test_the_same_histories_under_other_columns(log):
    assert fingerprint(log) == fingerprint(PLAIN)


@pytest.mark.parametrize(
    ("log", "advice"),
    [
        (dated(due_date=WEEKS.to_numpy()[::-1], date=WEEKS), "--columns time="),
        (
            PLAIN.assign(Hoist="H" + PLAIN.episode.astype(str)).drop(columns=["episode", "step"]),
            "--columns episode=Hoist",
        ),
        (
            shuffled(LOG.drop(columns="step").rename(columns={"next_state": "result"})),
            "--columns next_state=result",
        ),
        (LOG.assign(n=range(1, len(LOG) + 1)), "--columns count=n"),
    ],
)
def test_a_column_in_doubt_is_asked_about(log, advice):
    with pytest.raises(bm.ModelError, match=advice):
        fingerprint(log)


def test_many_missing_rows_lose_only_their_own_steps():
    holed = LOG.sample(frac=0.75, random_state=0)
    assert fingerprint(holed) == fingerprint(holed[["state", "action", "cost", "next_state"]])


def test_a_log_without_any_spread_still_leaves_doubt():
    log = pd.DataFrame({"episode": range(20), "s": "a", "a": "go", "r": 1, "done": True})
    assert bm.improve(log, gamma=1).current.low < 0.05 ** (1 / 20)


def test_a_table_may_propose_one_change(folder):
    state, action = LOG.state.iloc[0], LOG.action.iloc[0]
    (folder / "mine.csv").write_text(f"state,action\n{state},{action}\n")
    gains = [bm.improve(LOG, gamma=0.9, policy=each).gain for each in ({state: action}, "mine.csv")]
    assert gains[0] == gains[1]
    assert bm.improve(LOG, gamma=0.9, policy={}).gain.high == 0


def test_a_run_and_a_model_that_share_a_state_function():
    import gymnasium as gym

    env, options = gym.make("FrozenLake-v1", is_slippery=False), {"gamma": 0.9}
    model = bm.from_gymnasium(env, explore=3000, state=lambda cell: 15 - cell, **options)
    run = bm.learn(env, steps=20_000, state=lambda cell: 15 - cell, **options)
    assert bm.evaluate(model, run).start_value == pytest.approx(0.9**5)
    glimpse = bm.solve(
        bm.from_gymnasium(cliff := gym.make("CliffWalking-v1"), explore=20, **options)
    )
    assert bm.evaluate(bm.from_gymnasium(cliff, **options), glimpse).start_value < 0


@pytest.mark.parametrize("slip", ["worn.", "**worn**", "\uff57orn"])
def test_a_label_with_a_stray_mark_is_not_taken_for_another_state(slip):
    log = PLAIN.copy()
    log.loc[log.index[log.state == "worn"][0], "state"] = slip
    with pytest.raises(bm.ModelError, match="differ only in a stray mark"):
        fingerprint(log)


def test_marks_that_mean_something_keep_states_apart():
    names = {"good": "AAA+", "worn": "AAA-", "poor": "s", "failed": "s'"}
    assert bm.from_log(PLAIN.replace(names), gamma=0.9).n_states == PLAIN.state.nunique()


def test_an_interval_of_positive_costs_does_not_reach_below_zero():
    log = PLAIN.assign(cost=np.where(PLAIN.index == 5, 1e6, PLAIN.cost))
    found = bm.improve(log, gamma=0.9)
    assert found.current.low == found.value.low == 0
    mixed = bm.improve(log.assign(cost=log.cost - 11), gamma=0.9, negative_costs="earned")
    assert mixed.current.low < 0


@pytest.mark.parametrize(
    "spelt",
    [
        lambda at: f"Q{at % 4 + 1} {2020 + at // 4}",
        lambda at: f"FY{1990 + at}/{(91 + at) % 100:02}",
        lambda at: f"{1990 + at}-{1991 + at}",
    ],
)
def test_quarters_and_financial_years(spelt):
    assert fingerprint(dated(period=LOG.step.map(spelt))) == fingerprint(PLAIN)


@pytest.mark.parametrize("heading", ["Cumulative cost", "Cost centre"])
def test_a_heading_that_only_mentions_costs_is_not_taken_for_them(heading):
    with pytest.raises(bm.ModelError, match=heading):
        fingerprint(PLAIN.rename(columns={"cost": heading}))


def test_the_advice_names_the_column_of_costs():
    found = bm.improve(PLAIN.rename(columns={"cost": "Repair cost"}), gamma=0.9)
    assert "each step's cost is its Repair cost" in found.remarks


def test_costs_kept_as_a_ledger_are_asked_about():
    costs = PLAIN.cost.mask(PLAIN.index == 3, -20)
    ledger = PLAIN.assign(cost=-costs)
    with pytest.raises(bm.ModelError, match="--negative-costs spent"):
        fingerprint(ledger)
    assert fingerprint(ledger, negative_costs="spent") == fingerprint(PLAIN.assign(cost=costs))
    as_costs = bm.solve(bm.from_log(PLAIN.assign(cost=costs), gamma=0.9))
    as_rewards = bm.solve(bm.from_log(ledger, gamma=0.9, columns="reward=cost"))
    assert as_rewards.start_value == pytest.approx(-as_costs.start_value)


def test_costs_in_accounting_brackets_are_asked_about(folder):
    PLAIN.assign(cost=[f"({cost:g})" for cost in PLAIN.cost]).to_csv("log.csv", index=False)
    with pytest.raises(bm.ModelError, match="in brackets"):
        fingerprint("log.csv")
    assert fingerprint("log.csv", negative_costs="spent") == fingerprint(PLAIN)


@pytest.mark.parametrize("heading", ["Lost profit", "Cost savings", "losses", "Cost avoided"])
def test_a_heading_that_is_not_listed_does_not_say_which_way_is_better(heading):
    log = PLAIN.rename(columns={"cost": heading})
    with pytest.raises(bm.ModelError, match=f"{heading}.*--maximize or --minimize"):
        fingerprint(log)
    truth = bm.solve(bm.from_log(PLAIN, gamma=0.9)).start_value
    for options in ({"minimize": True}, {"columns": {"cost": heading}}):
        assert bm.solve(bm.from_log(log, gamma=0.9, **options)).start_value == pytest.approx(truth)
    assert not bm.from_log(log, gamma=0.9, minimize=False).objective.minimize


def test_a_log_in_another_encoding(folder):
    PLAIN.replace({"good": "\u043d\u043e\u0432\u044b\u0439"}).to_csv(
        "log.csv", index=False, encoding="cp1251"
    )
    assert (
        "\u043d\u043e\u0432\u044b\u0439"
        in bm.from_log("log.csv", gamma=0.9, encoding="cp1251").states
    )


@pytest.mark.parametrize("options", [{}, {"reward": "cost"}, {"totals": "duration"}])
@pytest.mark.parametrize("durations", [[1, 8], ["short", "long"]])
def test_steps_of_different_durations_are_refused(durations, options):
    log = PLAIN.assign(duration=np.resize(durations, len(PLAIN)))
    with pytest.raises(bm.ModelError, match=r"different lengths.*--ignore duration"):
        fingerprint(log, **options)
    assert fingerprint(log, ignore="duration") == fingerprint(PLAIN)


@pytest.mark.parametrize("options", [{}, {"reward": "cost"}])
@pytest.mark.parametrize("stages", [[1, 1, 2], ["early", "late"]])
def test_a_stage_that_does_not_number_the_steps_is_refused(stages, options):
    log = PLAIN.assign(stage=np.resize(stages, len(PLAIN)))
    with pytest.raises(bm.ModelError, match=r"--state state,stage.*--ignore stage"):
        fingerprint(log, **options)
    staged = bm.from_log(log, gamma=0.9, state=["state", "stage"])
    assert staged.space.variable_names == ("state", "stage")


def written_once(log, heading):
    return log.assign(**{heading: log[heading].mask(log[heading].duplicated())})


def with_total(log, label_heading):
    total = pd.DataFrame([{label_heading: "Total", "cost": log.cost.sum()}])
    return pd.concat([log.astype({"episode": object, "step": object}), total])


@pytest.mark.parametrize(
    "log",
    [
        dated(stage=LOG.step),
        dated(stage=LOG.step, date=WEEKS),
        PLAIN.assign(duration=1, stage="live"),
        PLAIN[["cost", "action", "step", "episode", "state"]],
        PLAIN.set_axis(["Unit ID", "Time step", "Current state", "Action taken", "Cost"], axis=1),
        written_once(PLAIN, "episode"),
        written_once(PLAIN.sort_values("step"), "step"),
        with_total(PLAIN, "episode"),
        with_total(PLAIN, "state"),
        with_total(written_once(PLAIN, "episode"), "step"),
        pd.concat(with_total(rows, "action") for _, rows in PLAIN.groupby("episode")),
    ],
)
def test_ordinary_layouts(folder, log):
    log.to_csv("log.csv", index=False)
    log.to_excel("log.xlsx", index=False)
    assert {fingerprint(log), fingerprint("log.csv"), fingerprint("log.xlsx")} == {
        fingerprint(PLAIN)
    }


def test_a_forgotten_unit_is_refused():
    log = PLAIN.sort_values("step")
    with pytest.raises(bm.ModelError, match="episode cell is empty"):
        fingerprint(log.assign(episode=log.episode.mask(log.index == 40)))


def test_on_a_small_log_each_change_shows_the_evidence_that_chose_it():
    changes = []
    for seed in range(8):
        log = steps(8, 20, seed)
        for change in bm.improve(log, gamma=0.95).changes:
            tries = ((log.state == change.state) & (log.action == change.action)).sum()
            assert change.tries == tries
            assert change.advantage.low < change.advantage.estimate < change.advantage.high
            changes.append(change)
    assert len(changes) >= 4
