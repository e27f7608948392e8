"""One machine, kept in each of the layouts that people use."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmap as bm
from bellmap.parsing import body
from tests.support.workbooks import workbook

MOVES = [
    ("new", "run", "new", 0.7),
    ("new", "run", "worn", 0.3),
    ("worn", "run", "worn", 0.6),
    ("worn", "run", "broken", 0.4),
    ("worn", "repair", "new", 1),
    ("broken", "repair", "new", 1),
]
PAY = [
    ("new", "run", 100),
    ("worn", "run", 50),
    ("worn", "repair", -40),
    ("broken", "repair", -200),
]
HEAD = "state", "action", "next_state", "probability"
RUN = [("", "worn", "new", "broken"), ("worn", 0.6, None, 0.4), ("new", 0.3, 0.7, 0)]
REPAIR = [("from \\ to", "new", "worn", "broken"), ("broken", 1), ("Worn", 1), ("new",)]
BY_PAIR = [("state", "repair", "run"), ("new", None, 100), ("worn", -40, 50), ("broken", -200)]
# Repairing when worn: new = 100 + 0.95 (0.7 new + 0.3 worn), and worn = -40 + 0.95 new.
NEW, WORN = np.linalg.solve([[1 - 0.665, -0.285], [-0.95, 1]], [100, -40])


def text(folder, name, rows, separator=","):
    lines = (separator.join("" if cell is None else str(cell) for cell in row) for row in rows)
    (folder / name).write_text("\n".join(lines))
    return name


def check(source, **options):
    best = bm.solve(bm.load(source, gamma=0.95, **options))
    values = [best.value(state) for state in ("new", "worn", "broken")]
    assert values == pytest.approx([NEW, WORN, -200 + 0.95 * NEW])
    assert best.action("worn") == "repair"


def refusal(source, **options):
    with pytest.raises(bm.BellmapError) as error:
        bm.load(source, gamma=0.95, **options)
    return str(error.value)


@pytest.fixture
def moves(folder):
    return text(folder, "moves.csv", [HEAD, *MOVES])


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_rewards_in_another_file(folder, moves, separator):
    by_outcome = [(*move[:3], r) for move in MOVES for *pair, r in PAY if pair == [*move[:2]]]
    for rows in (
        [("State", "Action", "Reward"), *PAY[::-1]],
        [("Pay, in dollars",), (), ("s", "a", "s'", "r"), *by_outcome],
        BY_PAIR,
    ):
        check(moves, reward_table=text(folder, "pay.csv", rows, separator))


def test_rewards_in_a_data_frame(moves):
    frame = pd.DataFrame(PAY, columns=["state", "action", "reward"])
    check(moves, reward_table=frame)
    check(moves, reward_table=frame.set_index(["state", "action"])["reward"])
    check(moves, reward_table=frame.pivot(index="state", columns="action", values="reward"))


def test_rewards_by_state_are_paid_on_leaving_and_a_terminal_one_is_not_lost(folder):
    text(folder, "moves.csv", [HEAD, ("a", "go", "b", 1), ("b", "go", "won", 1)])
    text(folder, "pay.csv", [("state", "reward"), ("a", 1), ("b", 2), ("won", 10)])
    options = {"reward_table": "pay.csv", "terminal": "won"}
    assert "--terminal-rewards once" in refusal("moves.csv", **options)
    for choice, value in {"once": 1 + 1 + 2.5, "drop": 2}.items():
        mdp = bm.load("moves.csv", gamma=0.5, terminal_rewards=choice, **options)
        assert bm.solve(mdp).value("a") == pytest.approx(value)
    assert list(mdp.actions) == ["go"]
    assert "won has no actions" in refusal("moves.csv", reward_table="pay.csv")


def test_files_without_headers(folder):
    text(folder, "t.csv", [(s, a, p, t) for s, a, t, p in MOVES])
    text(folder, "r.csv", PAY)
    assert "--columns" in refusal("t.csv", reward_table="r.csv")
    order = "state,action,probability,next_state"
    assert "--reward-columns" in refusal("t.csv", reward_table="r.csv", columns=order)
    check(
        "t.csv", reward_table="r.csv", columns=order, reward_columns=["state", "action", "reward"]
    )
    text(folder, "t.csv", [("von", "Tat", "nach", "Chance"), *MOVES], ";")
    for said in (HEAD, "state=von,action=Tat,next_state=nach"):
        check("t.csv", reward_table="r.csv", columns=said, reward_columns="s,a,r")


@pytest.mark.parametrize(
    ("rows", "causes"),
    [
        (PAY[:-1], ["no reward is listed for state broken action repair", "--default-reward 0"]),
        ([*PAY, ("wron", "run", 1)], ["pay.csv, line 6", "no state wron", "did you mean worn"]),
        ([*PAY, ("new", "run", 7)], ["pay.csv, line 6", "another reward"]),
        ([*PAY, ("new", "repair", 7)], ["pay.csv, line 6", "has no transitions"]),
        ([*PAY[1:], ("new", "run", "lots")], ["pay.csv", "line 5", "'lots' is not a number"]),
    ],
)
def test_a_faulty_table_of_rewards(folder, moves, rows, causes):
    text(folder, "pay.csv", [("state", "action", "reward"), *rows])
    message = refusal(moves, reward_table="pay.csv")
    assert [cause for cause in causes if cause not in message] == []


def test_unlisted_rewards_can_be_given_a_default(folder, moves):
    text(folder, "pay.csv", [("state", "action", "reward"), *PAY[:-1]])
    check(moves, reward_table="pay.csv", default_reward=-200)


def test_a_table_of_rewards_is_never_replaced(folder, moves):
    text(folder, "pay.csv", BY_PAIR)
    with pytest.raises(bm.BellmapError, match="it is the input"):
        bm.save(bm.solve(bm.load(moves, gamma=0.9, reward_table="pay.csv")), "pay.csv")


def test_rewards_on_another_sheet(folder):
    pay = [("state", "action", "reward"), *PAY]
    check(workbook("a.xlsx", cover=[["Read me"]], pay=pay, moves=[HEAD, *MOVES]))
    check(workbook("b.xlsx", moves=[HEAD, *MOVES], Rewards=BY_PAIR), reward_table="rewards")


@pytest.mark.parametrize(
    "titles",
    [("run", "repair", "rewards"), ("P_run", "P(repair)", "R"), ("run matrix", "repair", "Payoff")],
)
def test_a_matrix_for_each_action(folder, titles):
    check(workbook("m.xlsx", **dict(zip(titles, (RUN, REPAIR, BY_PAIR), strict=True))))


def test_matrices_with_titles_margins_sums_and_matrices_of_rewards(folder):
    run = [
        ("Running",),
        (),
        *((None, *row, total) for row, total in zip(RUN, ("Sum", 1, 1), strict=True)),
    ]
    paid = [("", "new", "worn", "broken"), ("new", 100, 100), ("worn", None, 50, 50)]
    fixing = [("", "new"), ("worn", -40), ("broken", -200)]
    check(workbook("m.xlsx", run=run, repair=REPAIR, R_run=paid, R_repair=fixing))


def test_a_sheet_called_r_may_be_an_action_and_costs_are_minimised(folder):
    stay, move = [("", 0, 1), (0, 1, 0), (1, 0, 1)], [("", 0, 1), (0, 0, 1), (1, 1, 0)]
    costs = [("", "L", "R"), (0, 5, 1), (1, 0, 3)]
    best = bm.solve(bm.load(workbook("m.xlsx", L=stay, R=move, costs=costs), gamma=0.5))
    assert (best.policy, best.V.tolist()) == ({"0": "R", "1": "L"}, pytest.approx([1, 0]))


def test_faults_in_matrices_name_the_sheet_and_the_cell(folder):
    def message(**sheets):
        return refusal(
            workbook("m.xlsx", **{"run": RUN, "repair": REPAIR, "rewards": BY_PAIR} | sheets)
        )

    assert "m.xlsx: sheet run, cell C3: the probability 'most'" in message(
        run=[*RUN[:2], ("new", 0.3, "most")]
    )
    assert "sheet repair, row 2: probabilities of state broken" in message(
        repair=[REPAIR[0], ("broken", 0.5), ("worn", 1)]
    )
    assert "'brkoen' holds numbers" in message(run=[("", "worn", "new", "brkoen"), *RUN[1:]])
    assert "--ignore extra" in message(extra=[("", "x"), ("new", 5)])
    assert "transpose" in message(run=[("to \\ from", *RUN[0][1:]), *RUN[1:]])
    check(
        workbook("m.xlsx", run=RUN, repair=REPAIR, rewards=BY_PAIR, extra=[("new", 5)]),
        ignore="extra",
    )


WIDE = [
    ("new", "run", 100, 0.3, 0.7, None),
    ("worn", "run", 50, 0.6, 0, 0.4),
    ("worn", "repair", -40, None, 1, None),
    ("broken", "repair", -200, 0, 1, 0),
]


@pytest.mark.parametrize("form", ["{}", "to {}", "P({})"])
def test_a_column_for_each_next_state(folder, form):
    head = "state", "action", "reward", *map(form.format, ("worn", "new", "broken"))
    check(text(folder, "wide.csv", [head, *WIDE]))
    assert bm.solve(bm.from_table(pd.DataFrame(WIDE, columns=head), gamma=0.95)).value(
        "new"
    ) == pytest.approx(NEW)


def test_states_called_like_columns(folder):
    rows = [
        ("state", "action", "A", "C", "R", "cost"),
        ("A", "x", 0, 1, 0, 1),
        ("C", "x", 0, 0, 1, 2),
        ("R", "x", 0, 0, 1, 0),
    ]
    assert bm.solve(bm.load(text(folder, "w.csv", rows), gamma=0.5)).value("A") == pytest.approx(2)


def test_merged_cells_read_as_they_look(folder):
    top = [
        ("A machine",),
        ("state", "action", "reward", "next state"),
        (None, None, None, "worn", "new", "broken"),
    ]
    rows = [*top, *WIDE[:2], (None, *WIDE[2][1:]), WIDE[3], ("Source: the works",)]
    check(
        workbook(
            "m.xlsx", ["A1:F1", "A2:A3", "B2:B3", "C2:C3", "D2:F2", "A5:A6", "A8:F8"], plan=rows
        )
    )


@pytest.mark.parametrize("later", [("next_age", "next_health"), ("age'", "Health (next)")])
def test_a_state_of_several_columns(folder, later):
    rows = [
        ("age", "health", "action", *later, "probability", "reward"),
        (1, "well", "wait", 2, "ill", 0.5, 4),
        (1, "well", "wait", "1.0", "Well", 0.5, 4),
        (2, "ill", "treat", 1, "well", 1, -1),
    ]
    for options in ({}, {"state": ["age", "health"]}):
        mdp = bm.load(text(folder, "s.csv", rows), gamma=0.5, **options)
        assert (list(mdp.states), mdp.space.variable_names) == (
            [(1, "well"), (2, "ill")],
            ("age", "health"),
        )
        assert pytest.approx([6, 2]) == bm.solve(mdp).V
    text(folder, "s.csv", [row[:-1] for row in rows])
    text(folder, "r.csv", [("health", "age", "reward"), ("well", 1, 4), ("ill", 2, -1)])
    assert pytest.approx([6, 2]) == bm.solve(bm.load("s.csv", gamma=0.5, reward_table="r.csv")).V


CELLS = st.sampled_from(["0.5", "0.5", "0.5", " 0.5", "50%", '"0,5"', "", "x", "1.500"])
ASIDES = st.sampled_from(
    [
        "",
        ",,,,",
        "# a note, in words",
        "Source: here",
        ",".join((*HEAD, "reward")),
        '"two\nlines"',
        "a,b,a,1,1,1",
        "a,b",
    ]
)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(0, 140), st.one_of(ASIDES, CELLS.map("s0,odd,s1,1,{}".format))),
        max_size=3,
    ),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_large_file_is_read_as_a_small_one_is(tmp_path_factory, extras, ending):
    lines = [f"s{n // 2},go, s{(n * 7) % 70},0.5,{n / 7 + 0.1!r}" for n in range(140)]
    for at, line in extras:
        lines.insert(at, line)
    path = tmp_path_factory.mktemp("large") / "plan.csv"
    path.write_bytes(ending.join(["A plan", ",".join((*HEAD, "reward")), *lines]).encode())

    def outcome(limit):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(body, "LARGE_FILE_BYTES", limit)
            try:
                mdp = bm.load(path, gamma=0.9)
            except bm.BellmapError as error:
                return str(error)
        return {
            (state, action): list(mdp.outcomes(state, action))
            for state in mdp.states
            for action in mdp.actions_in(state)
        }

    assert outcome(0) == outcome(10**9)


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", "."), (";", ",")])
def test_a_large_files_numbers_are_those_of_float(folder, monkeypatch, separator, mark):
    random = np.random.default_rng(0)
    amounts = (random.normal(size=500) * 10.0 ** random.integers(-30, 12, 500)).tolist()
    texts = ["0.000000000000000012", "9007199254740993", "000000000000000000123.5"]
    texts += [repr(amount) for amount in amounts] + [f"{amount:.40f}" for amount in amounts]
    labels = ["007", "7", *(str(10**20 + n) for n in range(len(texts) - 2))]
    rows = [
        (label, "stay", label, "1", amount.replace(".", mark))
        for label, amount in zip(labels, texts, strict=True)
    ]
    (folder / "large.csv").write_text("\n".join(map(separator.join, [(*HEAD, "reward"), *rows])))
    monkeypatch.setattr(body, "LARGE_FILE_BYTES", 0)
    mdp = bm.load("large.csv", gamma=0.5)
    rewards = [mdp.outcomes(label, "stay")[0].reward for label in labels]
    assert rewards == [float(amount) for amount in texts]


def test_text_that_is_part_of_the_state_is_not_passed_over(folder):
    head = "state", "weather", "action", "next_state", "next_weather", "probability", "reward"
    text(
        folder,
        "w.csv",
        [head, ("a", "sun", "go", "a", "rain", 1, 1), ("a", "rain", "stay", "a", "sun", 1, 10)],
    )
    assert "--state state,weather" in refusal("w.csv")
    head = "region", "stock", "action", "next_stock", "probability", "reward"
    rows = [
        (r, s, a, 1 - s, 1, pay)
        for r, a, pay in (("north", "a", 1), ("west", "b", 5))
        for s in (0, 1)
    ]
    assert "--state stock,region" in refusal(text(folder, "r.txt", [head, *rows], "\t"))
    assert (
        pytest.approx([2, 2, 10, 10])
        == bm.solve(bm.load("r.txt", gamma=0.5, state=["region", "stock"])).V
    )


@pytest.mark.parametrize(
    ("name", "top", "action"),
    [
        ("CostMatrix.csv", [("state", "A", "B")], "A"),
        ("m.csv", [("Costs per period",), ("state", "A", "B")], "A"),
        ("low_cost_rewards.csv", [("cost", "A", "B")], "A"),
        ("rewards_by_pair.csv", [("state", "A", "B")], "B"),
        ("low_cost_rewards.csv", [("state", "A", "B")], None),
        ("penalties.csv", [("state", "A", "B")], None),
    ],
)
def test_whether_a_matrix_holds_costs(folder, name, top, action):
    text(folder, "t.csv", [HEAD, ("x", "A", "x", 1), ("x", "B", "x", 1)])
    text(folder, name, [*top, ("x", 1, 50)])
    if action is None:
        assert "--minimize" in refusal("t.csv", reward_table=name)
    else:
        assert bm.solve(bm.load("t.csv", gamma=0.9, reward_table=name)).action("x") == action


def test_no_sheet_of_costs_is_dropped(folder):
    paid = [(*HEAD, "reward"), *((*move, 1) for move in MOVES)]
    assert "both a reward and a cost" in refusal(workbook("a.xlsx", plan=paid, costs=BY_PAIR))
    assert bm.load("a.xlsx", gamma=0.9, reward="reward - cost").rewards == {"reward": 1, "cost": -1}
    assert bm.load("a.xlsx", gamma=0.9, sheet="plan").rewards == {}
    fees = [("action", "fee"), ("run", 5)]
    assert "--ignore fees" in refusal(
        workbook("b.xlsx", plan=[HEAD, *MOVES], rewards=BY_PAIR, fees=fees)
    )


def test_rewards_with_a_row_or_a_sheet_for_each_action(folder, moves):
    rows = [
        ("action", "new", "worn", "broken"),
        ("run", 100, 50, "-"),
        ("repair", "n/a", -40, -200),
    ]
    check(moves, reward_table=text(folder, "pay.csv", rows))
    lists = {
        f"R_{a}": [("state", "reward"), *((s, r) for s, b, r in PAY if a == b)]
        for a in ("run", "repair")
    }
    check(workbook("m.xlsx", P_run=RUN, P_repair=REPAIR, **lists))


def test_a_reward_of_nan_is_not_listed(folder):
    moves = text(folder, "moves.csv", [HEAD, *MOVES])
    pay = text(folder, "pay.csv", [("state", "action", "reward"), ("new", "run", "NaN"), *PAY[1:]])
    with pytest.raises(bm.ModelError, match="no reward is listed for state new action run"):
        bm.load(moves, gamma=0.9, reward_table=pay)


def test_a_variables_next_value_may_be_the_first_column():
    rows = [("next_age", "action", "age", "probability", "reward"), (1, "keep", 1, 1, 5)]
    assert bm.solve(bm.from_table(rows, gamma=0.5)).value(1) == pytest.approx(10)


def test_rewards_in_a_data_frame_beside_a_chosen_sheet(folder):
    moves = [(*HEAD, "cost"), *((*move, 0) for move in MOVES)]
    workbook(folder / "m.xlsx", Moves=moves, Notes=[("checked",)])
    frame = pd.DataFrame(PAY, columns=["state", "action", "reward"])
    check("m.xlsx", sheet="Moves", reward_table=frame, reward="reward - cost")


def test_settings_above_a_state_in_several_columns(folder):
    head = "age", "size", "action", "next_age", "next_size", "probability", "reward"
    text(folder, "m.csv", [("# bellmap gamma = 0.5",), head, (1, "big", "keep", 1, "big", 1, 5)])
    assert bm.solve(bm.load("m.csv")).value((1, "big")) == pytest.approx(10)


def test_a_repeated_header_does_not_make_a_list_a_matrix(folder):
    head = "state", "action", "next_state"
    text(folder, "m.csv", [head, ("new", "run", "worn"), head, ("worn", "run", "new")])
    with pytest.raises(bm.ModelError, match="csv: the column probability is missing"):
        bm.from_table("m.csv", gamma=0.9)
