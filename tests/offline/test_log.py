"""A log is read in each of its usual forms, and its faults are named."""

import pytest

import bellmap as bm
from tests.support.log_forms import PLAIN_LOG, fingerprint
from tests.support.logs import VISITS, fitted, steps


def test_the_same_steps_in_other_forms(folder):
    log = steps(8)
    bare = log[["state", "action", "cost", "next_state"]].sample(frac=1, random_state=0)
    bare.set_axis(["s", "a", "c", "sp"], axis=1).to_csv("bare.csv", index=False)
    bare.to_csv("headless.csv", index=False, header=False)
    log.assign(state=log.state.mask(log.step == 3, log.state.str.upper())).to_excel(
        "log.xlsx", index=False
    )
    forms = [
        bm.from_log("bare.csv", gamma=0.9),
        bm.from_log("headless.csv", gamma=0.9, columns="state,action,cost,next_state"),
        bm.from_log(bare.value_counts().reset_index(), gamma=0.9),
        bm.from_log(log.to_dict("records"), gamma=0.9),
        bm.load("log.xlsx", log=True, gamma=0.9),
    ]
    assert {each.fingerprint for each in forms} == {bm.from_log(log, gamma=0.9).fingerprint}


def test_a_state_in_several_columns(folder):
    text = "unit,age,health,action,reward\n" + "1,1,ok,go,1\n1,2,bad,fix,2\n" * 3
    mdp = fitted(text, state=["age", "health"], gamma=0.5)
    assert bm.solve(mdp).value((1, "ok")) == pytest.approx(8 / 3)
    assert mdp.space.variable_names == ("age", "health")


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        (VISITS.replace("1,3,well", "1,2,well"), ["line 3 and line 4", "time 2"]),
        (VISITS.replace("1,3,well", "1,soon,well"), ["line 4", "'soon' is not a date"]),
        (VISITS.replace("ill,treat", "ill,"), ["line 3", "action cell is empty"]),
        (VISITS.replace("-3", "lots"), ["line 3", "'lots' is not a number"]),
        (VISITS.replace("day", "dose"), ["'dose' holds numbers", "--state", "--ignore dose"]),
        (
            "unit,t,s,a,r,sp\n1,1,a,x,0,b\n1,2,a,x,0,a",
            ["line 2", "next state is b", "line 3, is in a"],
        ),
        ("unit,date,s,a,r\n1,01/02/2024,a,x,0\n1,02/01/2024,b,x,0", ["01/02/2024", "--dates dmy"]),
        ("a,b\n1,2", ["no header", "--columns"]),
    ],
)
def test_faults_are_named(folder, text, causes):
    with pytest.raises(bm.ModelError) as refusal:
        fitted(text)
    assert [cause for cause in ["log.csv", *causes] if cause not in str(refusal.value)] == []


def test_a_log_given_as_a_model_gets_advice(folder):
    (folder / "log.csv").write_text(VISITS)
    with pytest.raises(bm.ModelError, match="bellmap improve"):
        bm.load("log.csv", gamma=0.9)


def test_counts_without_next_states_are_one_problem():
    log = [("state", "action", "reward", "count"), ("ill", "wait", 1, 2)]
    with pytest.raises(bm.ModelError, match=r"^the column next_state is missing\nThe header has"):
        bm.from_log(log, gamma=0.9)


@pytest.mark.parametrize("slip", ["worn.", "**worn**", "\uff57orn"])
def test_a_label_with_a_stray_mark_is_not_taken_for_another_state(slip):
    log = PLAIN_LOG.copy()
    log.loc[log.index[log.state == "worn"][0], "state"] = slip
    with pytest.raises(bm.ModelError, match="differ only in a stray mark"):
        fingerprint(log)


def test_marks_that_mean_something_keep_states_apart():
    names = {"good": "AAA+", "worn": "AAA-", "poor": "s", "failed": "s'"}
    assert bm.from_log(PLAIN_LOG.replace(names), gamma=0.9).n_states == PLAIN_LOG.state.nunique()


def test_costs_kept_as_a_ledger_are_asked_about():
    costs = PLAIN_LOG.cost.mask(PLAIN_LOG.index == 3, -20)
    ledger = PLAIN_LOG.assign(cost=-costs)
    with pytest.raises(bm.ModelError, match="--negative-costs spent"):
        fingerprint(ledger)
    assert fingerprint(ledger, negative_costs="spent") == fingerprint(PLAIN_LOG.assign(cost=costs))
    as_costs = bm.solve(bm.from_log(PLAIN_LOG.assign(cost=costs), gamma=0.9))
    as_rewards = bm.solve(bm.from_log(ledger, gamma=0.9, columns="reward=cost"))
    assert as_rewards.start_value == pytest.approx(-as_costs.start_value)


def test_costs_in_accounting_brackets_are_asked_about(folder):
    PLAIN_LOG.assign(cost=[f"({cost:g})" for cost in PLAIN_LOG.cost]).to_csv("log.csv", index=False)
    with pytest.raises(bm.ModelError, match="in brackets"):
        fingerprint("log.csv")
    assert fingerprint("log.csv", negative_costs="spent") == fingerprint(PLAIN_LOG)


def test_a_log_in_another_encoding(folder):
    PLAIN_LOG.replace({"good": "\u043d\u043e\u0432\u044b\u0439"}).to_csv(
        "log.csv", index=False, encoding="cp1251"
    )
    assert (
        "\u043d\u043e\u0432\u044b\u0439"
        in bm.from_log("log.csv", gamma=0.9, encoding="cp1251").states
    )
