import numpy as np
import pandas as pd
import pytest

import bellmap as bm
from tests.support.logs import as_kept, machine, steps

VISITS = """patient,day,state,action,reward
1,1,ill,wait,-1
1,2,ill,treat,-3
1,3,well,wait,2
1,4,ill,wait,-1
2,1,ill,wait,-1
2,2,well,wait,4
2,3,well,wait,0
"""


def fitted(folder, text, **options):
    (folder / "log.csv").write_text(text)
    return bm.from_log("log.csv", **{"gamma": 0.9} | options)


def test_outcomes_are_counted_and_a_history_that_stops_has_not_ended(folder):
    mdp = fitted(folder, VISITS, last_step="continues")
    assert mdp.outcomes("ill", "wait") == [(0.5, "ill", -1, False), (0.5, "well", -1, False)]
    assert mdp.outcomes("well", "wait") == [(0.5, "ill", 2, False), (0.5, "well", 4, False)]
    assert mdp.start.tolist() == [1, 0]
    ending = fitted(folder, VISITS, last_step="ends")
    assert sum(
        each.probability for each in ending.outcomes("ill", "wait") if each.terminated
    ) == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%d %b %Y", "%B %d, %Y"]
)
def test_a_shuffled_log_with_dates_in_any_spelling(folder, form):
    log = as_kept(played := steps(5))
    clean = bm.from_log(played[played.step < 29], gamma=0.95)
    log.assign(Date=log.Date.dt.strftime(form), Notes="seen to").sample(
        frac=1, random_state=0
    ).to_csv("log.csv", sep=";")
    mdp = bm.from_log("log.csv", gamma=0.95)
    assert (mdp.fingerprint, mdp.objective.minimize) == (clean.fingerprint, True)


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


def test_a_large_log_gives_the_model_back():
    best = bm.solve(bm.from_log(steps(2000, 100), gamma=0.95))
    truth = bm.solve(machine())
    assert best.policy == truth.policy
    assert best.start_value == pytest.approx(truth.start_value, rel=0.03)


def test_a_state_in_several_columns(folder):
    text = "unit,age,health,action,reward\n" + "1,1,ok,go,1\n1,2,bad,fix,2\n" * 3
    mdp = fitted(folder, text, state=["age", "health"], gamma=0.5)
    assert bm.solve(mdp).value((1, "ok")) == pytest.approx(8 / 3)
    assert mdp.space.variable_names == ("age", "health")


def test_missing_rows_do_not_join_two_distant_steps():
    log = steps(3, 40).drop(columns=["next_state", "terminated"])
    holed = log[log.step != 20]
    cut = holed.assign(episode=2 * holed.episode + (holed.step > 20))
    assert bm.from_log(holed, gamma=0.9).fingerprint == bm.from_log(cut, gamma=0.9).fingerprint


STAYS = "patient,state,action,reward\n" + "".join(
    f"{n},ill,wait,-1\n{n},ill,treat,-2\n{n},home,,\n" for n in range(4)
)


def test_endings_are_asked_about_where_the_log_suggests_them(folder):
    with pytest.raises(bm.ModelError, match=r"--terminal home.*--last-step"):
        fitted(folder, STAYS)
    for options in ({"terminal": "home"}, {"last_step": "ends"}):
        assert fitted(folder, STAYS, **options).outcomes("ill", "treat") == [(1, "home", -2, True)]
    prizes = "episode,state,action,reward\n" + "".join(
        f"{n},a,go,0\n{n},a,go,0\n{n},a,go,1\n" for n in range(9)
    )
    with pytest.raises(bm.ModelError, match="reward 1 occurs only where a history stops"):
        fitted(folder, prizes)
    with pytest.raises(bm.ModelError, match="gamma 1 needs histories that end"):
        fitted(folder, VISITS, gamma=1, last_step="continues")


def test_a_state_that_was_never_acted_in_is_no_ending(folder):
    text = "s,a,r,sp\n" + "a,go,2,a\n" * 9 + "a,go,2,b\n"
    assert pytest.approx([20, 20]) == bm.solve(fitted(folder, text)).V
    assert bm.improve("log.csv", gamma=0.9).probabilities("b") == {}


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
        fitted(folder, text)
    assert [cause for cause in ["log.csv", *causes] if cause not in str(refusal.value)] == []


def test_a_log_given_as_a_model_gets_advice(folder):
    (folder / "log.csv").write_text(VISITS)
    with pytest.raises(bm.ModelError, match="bellmap improve"):
        bm.load("log.csv", gamma=0.9)


def test_every_verdict_on_a_fitted_model_says_so(folder):
    mdp = bm.from_log(steps(), gamma=0.95).replace(gamma=0.9, name="mine")
    bm.save(mdp, "model.xlsx")
    bm.save(bm.solve(mdp), "best.npz")
    results = [
        *(
            mdp,
            bm.solve(bm.load("model.xlsx")),
            bm.open_result("best.npz"),
            bm.audit(mdp, policy="uniform"),
        ),
        *(bm.explain(mdp), bm.rules(mdp), bm.sensitivity(mdp, gamma=(0.5, 0.9), points=2)),
        *(
            bm.simulate(mdp, "uniform", 5),
            bm.learn(mdp, steps=100, gamma=0.8),
            bm.compare_methods(mdp, ["auto"]),
        ),
    ]
    assert [each for each in results if "fitted model" not in bm.verdict(each)] == []


def test_a_simulations_table_is_its_log():
    played = bm.simulate(bm.load("russell-norvig"), "uniform", 30, seed=3)
    log = played.to_frame()
    assert log.groupby("episode").reward.sum().to_numpy() == pytest.approx(played.totals)
    assert np.array_equal(log.groupby("episode").size(), played.lengths)
    assert isinstance(log, pd.DataFrame)
    assert log.terminated.sum() == 30


def test_counts_without_next_states_are_one_problem():
    log = [("state", "action", "reward", "count"), ("ill", "wait", 1, 2)]
    with pytest.raises(bm.ModelError, match=r"^the column next_state is missing\nThe header has"):
        bm.from_log(log, gamma=0.9)
