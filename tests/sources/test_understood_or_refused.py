"""Nothing in the input that could change the answer is dropped, merged or guessed."""

import collections
import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from tests.support.models import HEADER, plan, plan_text, room


@pytest.fixture
def solved(folder):
    def solve(text, name="t.csv", **options):
        (folder / name).write_text(text, "utf-8")
        return bm.solve(bm.load(name, **({"gamma": 0.9} | options)))

    return solve


def with_column(name, cells):
    rows = (f"s,a{at},s,1,{at},{cell}" for at, cell in enumerate(cells))
    return "\n".join([f"{HEADER},{name}", *rows])


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("duration", [1, 2, 3]),
        ("stage", [0, 1, 2]),
        ("revenue", ["$100", "", "$0"]),
        ("lead time", ["5 days", "2 days", "1 day"]),
        ("is_final", ["", "", "x"]),
        ("over", ["no", "no", "yes"]),
        ("fertig", ["FALSCH", "WAHR", "FALSCH"]),
        ("owner", ["north", "500", "south"]),
        ("id", [1, 1, 2]),
        ("id", [500, 2]),
        ("number", [25, 500]),
        ("income", ["R$ 100", "R$ 0"]),
        ("fee", ["US$30", "Rs. 30", "kr 30", "EUR30", "30 per unit", "tbd"]),
        ("weight", ["np.float64(1.5)", "tensor(1.5)"]),
        ("takes", ["1h30", "0 days 01:00:00", "n/a"]),
        ("koniec", ["FAŁSZ", "PRAWDA"]),
        ("flag", ["", "np.True_"]),
        ("is_last", ["", "sure"]),
        ("remark", ["", "done"]),
        ("late", [""] * 600 + ["TRUE"]),
    ],
)
def test_an_unused_column_is_refused_until_it_is_ignored(solved, name, cells):
    text = with_column(name, cells)
    with pytest.raises(bm.ModelError, match=f"the column '{name}'.*--ignore"):
        solved(text)
    with pytest.raises(bm.ModelError, match=f"the column '{name}'"):
        bm.from_table(pd.read_csv(io.StringIO(text)), gamma=0.9)
    assert solved(text, ignore=[name.upper()]).start_value == pytest.approx(10 * (len(cells) - 1))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("notes", ["first try", "", "2nd try, 3 days late"]),
        ("wind", ["N", "SW", "E"]),
        ("checked on", ["2024-01-05", "05/01/2024", "n/a"]),
        ("Row", [1, 2, 3]),
        ("transition id", [10, 20, 30]),
        ("comment", ["note 1", "note 2", "see M12"]),
        ("remark", ["", "check", ""]),
        ("code", ["M12", "INV-2024-001", "R1"]),
    ],
)
def test_free_text_and_a_row_index_pass(solved, name, cells):
    text = with_column(name, (f'"{cell}"' for cell in cells))
    assert solved(text).start_value == pytest.approx(20)


def test_the_index_that_pandas_writes_passes(solved):
    frame = pd.read_csv(io.StringIO(plan_text()), keep_default_na=False, dtype=str)
    twice = pd.read_csv(io.StringIO(frame.to_csv()), keep_default_na=False, dtype=str).to_csv()
    for text in (frame.set_axis([0, 1, 2, 0, 1, 2, 9]).to_csv(), twice):
        assert solved(text, gamma=0.95).table.fingerprint == plan().fingerprint


def test_revenue_beside_cost(solved, run_cli):
    text = "state,action,next_state,probability,revenue,cost\ns,make,s,1,100,30\ns,rest,s,1,0,0\n"
    with pytest.raises(bm.ModelError, match="'revenue'"):
        solved(text)
    assert json.loads(run_cli("solve t.csv --gamma 0.9 --ignore revenue --json")[1])["values"] == {
        "s": 0
    }
    assert solved(text.replace("revenue", "reward"), ignore="cost").value("s") == pytest.approx(
        1000
    )
    with pytest.raises(bm.ModelError, match=r"no column 'revenu' .*did you mean revenue"):
        solved(text, ignore=["revenu"])


def workbook(path, flag, cached=None):
    book = openpyxl.Workbook()
    for row in [*HEADER.split(","), "terminated"], ["a", "go", "a", 1, 10, flag]:
        book.active.append(row)
    book.save(path)
    if cached:
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in parts.items():
                data = data.replace(b"<v></v>", b"<v/>").replace(b"<v />", b"<v/>")
                data = data.replace(b'r="F2"', b'r="F2" t="%s"' % cached[0])
                archive.writestr(name, data.replace(b"<v/>", b"<v>%s</v>" % cached[1]))
    return path


def test_a_formula_counts_only_if_it_was_calculated(folder):
    for cached in (None, (b"n", b"0")):
        with pytest.raises(bm.BellmapError, match=r"cell F2 .* formula"):
            bm.load(workbook("t.xlsx", '=C2="a"', cached), gamma=0.9)
    for cached, value in ((b"b", b"1"), 10), ((b"str", b""), 100):
        mdp = bm.load(workbook("t.xlsx", '=C2="a"', cached), gamma=0.9)
        assert bm.solve(mdp).start_value == pytest.approx(value)
    assert bm.load(workbook("t.xlsx", "=1"), gamma=0.9, ignore=["terminated"]).n_states == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER}\ns,a,s,100%,1.500 €\ns,b,s,100%,900 €".replace(",", "\t"), "1.5 or 1500"),
        (f"{HEADER}\ns,a,s,1,1.500\ns,b,s,1,900".replace(",", "|"), "1.5 or 1500"),
        (f"{HEADER}\ns,a,s,1,€1.500\ns,b,s,1,€900", "1.5 or 1500"),
        ("action,state,next_state,probability,reward\n# 1,s,s,1,5\nwait,s,s,1,1", "a comment"),
        (f"note,{HEADER}\n# 1 seller,s,sell,s,1,5\nok,s,wait,s,1,1", "a comment"),
        (f"s,best,s,1,9\n{HEADER}\ns,wait,s,1,1", "line 1 looks like an outcome"),
        (f"{HEADER}\n0.3,go,0.30000000000000004,1,1\n0.30000000000000004,go,0.3,1,2", "rounding"),
        (
            "begin.state,action,final.state,probability,reward",
            r"state is missing \(is 'begin.state",
        ),
        ("begin.state,action,final.state,probability,reward", r"next_state .*'final.state'"),
        (f"{HEADER}\na,go,,1,4", "next_state cell is empty"),
    ],
)
def test_what_has_two_readings_is_refused(solved, text, cause):
    with pytest.raises(bm.BellmapError, match=cause):
        solved(text)


@pytest.mark.parametrize(
    ("text", "options", "value"),
    [
        (f"{HEADER},terminal\na,go,b,1,1,false\nb,go,c,1,4,false\nc,,c,1,0,true", {}, 3),
        (f"{HEADER},terminal\na,go,b,1,1,nein\nb,go,c,1,4,nein\nc,,,,,ja", {}, 3),
        (f"{HEADER},terminal\na,go,b,1,1,false\nb,go,,1,4,true", {}, 3),
        (f"{HEADER}\na,go,b,1,1\nb,go,c,1,4\nc,,,,", {"terminal": "c"}, 3),
        (f"{HEADER},done\na,go,c,1,1,0\nc,,,,4,1", {"terminal_rewards": "once"}, 3),
        (f"{HEADER}\n0,go,1.0,1,1\n1,go,0.0,1,2", {}, 8 / 3),
        (f"{HEADER}\na,go,a,1.000,1.500".replace(",", ";"), {}, 3),
        ("action,start.state,end.state,probability,reward\ngo,a,b,1,1\ngo,b,b,1,2", {}, 3),
    ],
)
def test_ordinary_tables_are_read(solved, text, options, value):
    assert solved(text, gamma=0.5, **options).V[0] == pytest.approx(value)


def pit_or_prize(source, **options):
    options |= {"gamma": 0.9, "terminal": [1, 2]}
    P, R = np.zeros((3, 2, 3)), np.array([[0, -1], [-10, -10], [10, 10]])
    P[0, 0, 1] = P[0, 1, 2] = 1
    if source == "empty rows":
        return bm.from_arrays(P, R, layout="SAS", **options)
    P[1, :, 1] = P[2, :, 2] = 1
    if source == "pairs":
        return bm.from_pairs(P.reshape(6, 3), R.ravel(), [0, 0, 1, 1, 2, 2], **options)
    if source == "flags":
        return bm.from_arrays(P, R, layout="SAS", **(options | {"terminal": [0, 1, 1]}))
    return bm.from_table([(s, a, n, 1, R[s, a]) for s, a, n in np.argwhere(P)], **options)


@pytest.mark.parametrize("source", ["table", "empty rows", "pairs", "flags"])
def test_a_terminal_state_that_pays_needs_a_choice(source):
    with pytest.raises(bm.ModelError, match=r"of their own: 1, 2.*--terminal-rewards once"):
        pit_or_prize(source)
    once, drop = (bm.solve(pit_or_prize(source, terminal_rewards=way)) for way in ("once", "drop"))
    assert (once.V, once.start_value) == (pytest.approx([8, -10, 10]), pytest.approx(8))
    assert (drop.V.tolist(), drop.action(0)) == ([0, 0, 0], 0)
    with pytest.raises(bm.ModelError, match='must be "once" or "drop"'):
        pit_or_prize(source, terminal_rewards="twice")


STATES, ACTIONS = ["new", "worn", "broken"], ["run", "repair"]
P = np.array([[[0.7, 0.3, 0], [0, 0.6, 0.4], [0, 0, 1]], [[1, 0, 0]] * 3])
R = np.array([[100, -40], [50, -40], [0, -200]])


@given(
    random=st.randoms(use_true_random=False), names=st.sampled_from([STATES, [0, 1, 2], [7, 5, 6]])
)
def test_frames_are_matched_by_label_in_any_order(random, names):
    def shuffled(frame):
        return frame.iloc[tuple(random.sample(range(size), size) for size in frame.shape)]

    expected = bm.solve(bm.from_arrays(P, R, layout="ASS", gamma=0.95))
    by_action = {
        a: shuffled(pd.DataFrame(each, names, names)) for a, each in zip(ACTIONS, P, strict=True)
    }
    by_state = {s: shuffled(pd.DataFrame(P[:, at], ACTIONS, names)) for at, s in enumerate(names)}
    rewards, pairs = pd.DataFrame(R, names, ACTIONS), pd.MultiIndex.from_product([ACTIONS, names])
    rows = shuffled(pd.DataFrame(P.reshape(6, 3), pairs, names))
    owners = [rows.index.get_level_values(level) for level in (1, 0)]
    if names != STATES:
        owners[0] = [names.index(state) for state in owners[0]]
    for mdp in (
        bm.from_arrays(by_action, shuffled(rewards), layout="ASS", gamma=0.95),
        bm.from_arrays(by_state, shuffled(rewards), layout="SAS", gamma=0.95),
        bm.from_pairs(rows, rewards.T.stack(), *owners, labels=names, gamma=0.95),
    ):
        best = bm.solve(mdp)
        assert [best.value(name) for name in names] == pytest.approx(expected.V)
        assert [best.action(name) for name in names] == ["run", "repair", "repair"]


def test_series_are_matched_by_label():
    mdp, backwards = plan(horizon=1), ["007", "NA", "usé", "new"]
    final = pd.Series([0, 0, 0, 1000.0], backwards)
    assert mdp.replace(final_values=final).final_values.tolist() == [1000, 0, 0, 0]
    assert mdp.replace(start=final / 1000).start.tolist() == [1, 0, 0, 0]
    shuffled = bm.from_rewards(pd.Series([5, 0], [1, 0]), gamma=0)
    assert bm.solve(shuffled).V.tolist() == [0, 5]
    frames = [pd.DataFrame(each, STATES, STATES) for each in P]
    with pytest.raises(bm.ModelError, match="has the state 'old'"):
        bm.from_arrays(frames, pd.Series([1, 2, 3], ["new", "old", "worn"]), layout="ASS", gamma=0)


Level = collections.namedtuple("Level", "charge mode")


@pytest.mark.parametrize("wrap", [float, lambda x: (x, "on"), lambda x: Level(x, 1)])
@pytest.mark.parametrize(("low", "start"), [(0, 0.5), (-0.3, 0.3)])
def test_states_apart_only_by_rounding_are_named(wrap, low, start):
    def model(tidy):
        def outcomes(state, step):
            moved = (state if isinstance(state, float) else state[0]) + step
            return [(1, wrap(tidy(min(max(moved, low), low + 1))), 1)]

        return bm.from_function(wrap(start), [-0.1, 0.1], outcomes, gamma=0.9)

    with pytest.raises(bm.ModelError, match=r"the states .* and .* differ only by rounding"):
        model(float)
    assert model(lambda x: round(x, 9)).n_states == 11


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (np.float32, np.float32),
        (complex, lambda z: z.real),
        (lambda x: frozenset({("x", x)}), lambda s: dict(s)["x"]),
    ],
)
def test_other_kinds_of_state_are_checked_for_rounding_too(wrap, unwrap):
    def outcomes(state, step):
        return [(1, wrap(min(max(unwrap(state) + step, 0), 1)), 1)]

    with pytest.raises(bm.ModelError, match="differ only by rounding"):
        bm.from_function([wrap(0)], [-0.1, 0.1], outcomes, gamma=0.9)


@pytest.mark.parametrize(
    ("terminal", "cause"), [([0.3], "rounding"), ([7], "can be reached"), (["0.1"], "alike")]
)
def test_a_terminal_state_that_is_never_met(terminal, cause):
    with pytest.raises(bm.ModelError, match=cause):
        bm.from_function(
            0.0, [0], lambda s, a: [(1, min(s + 0.1, 0.5), -1)], terminal=terminal, gamma=0.9
        )


def test_a_plain_array_beside_rows_out_of_order_is_refused():
    with pytest.raises(bm.ModelError, match="either order"):
        bm.from_arrays([pd.DataFrame(P[0], [2, 1, 0], [2, 1, 0])], R[:, 0], layout="ASS", gamma=0.9)


def test_close_states_that_really_differ_stay_apart():
    for states in ([0, *np.logspace(-20, 0, 30)], [1 / 3, 1 / 3 + 1e-11, 1e14, 1e14 + 1]):
        assert bm.from_function(states, [0], lambda s, a: [(1, s, 0)], gamma=0).n_states == len(
            states
        )


def test_a_probability_below_0_by_rounding_is_0():
    rest = 1 - 0.8 - 0.2
    outcomes = [(0.8, 0, 1), (0.2, 0, 0), (rest, "nowhere", 0)]
    for mdp in (
        bm.from_function(0, [0], lambda state, action: outcomes, gamma=0.9),
        bm.from_arrays([[[1, rest]], [[0, 1]]], [0.8, 0], layout="SAS", gamma=0.9),
    ):
        assert bm.solve(mdp).value(0) == pytest.approx(8)
    policy = dict.fromkeys(room().states, {"up": 0.8, "down": 0.2, "left": rest})  # noqa: RUF024
    assert bm.evaluate(room(), policy).probabilities((0, 0)) == {"up": 0.8, "down": 0.2}
    with pytest.raises(bm.ModelError, match="negative"):
        bm.from_table([(0, 0, 0, 1, 0), (0, 0, 0, -1e-9, 0)], gamma=0.9)


@pytest.mark.parametrize("terminal", [[2], {2}, 2, range(2, 5), lambda state: state == 2])
def test_a_function_takes_terminal_states_by_name(terminal):
    mdp = bm.from_function(0, ["go"], lambda s, a: [(1, s + 1, 1)], terminal=terminal, gamma=1)
    assert bm.solve(mdp).V.tolist() == pytest.approx([2, 1, 0])


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("m.json", '{\n "states": ["a"],\n "actions": ["go"]\n}', "JSON"),
        ("m.txt", '[{"state": 0, "action": 0, "to": 0, "p": 1, "reward": 1}]', "JSON"),
        ("m.txt", "numStates 2\nnumActions 2\ntransition 0 0 1 0.5 1.0\n", "keyword text"),
        (
            "m.pomdp",
            "discount: 0.9\nvalues: reward\nstates: a b\nT: go : a : b 1\n",
            "keyword text",
        ),
        ("m.json", "[[[1,0],[0,1]]]", "JSON"),
        ("m.tra", "2 2 2\n0 0 1 1\n1 0 1 1\n", r"\(.tra\)"),
        ("m.drn", "@type: MDP\n@model\nstate 0\n", r"\(.drn\)"),
        ("m.txt", "0 0 1 0.25\n0 0 12 0.75\n1 0 39 1\n", "neither a map"),
    ],
)
def test_a_format_that_bellmap_lacks_is_named(solved, name, text, said):
    with pytest.raises(bm.BellmapError, match=said) as refusal:
        solved(text, name)
    assert "\n" not in str(refusal.value)
    assert "state, action, next_state" in str(refusal.value)


def test_foreign_arrays_and_q_tables_get_advice_that_fits(folder):
    np.savez("m.npz", P=P, R=R)
    (folder / "q.yaml").write_text('"0": [1, 2]')
    with pytest.raises(bm.BellmapError, match="--layout SAS"):
        bm.load("m.npz", gamma=0.9)
    for name in ("m.npz", "q.yaml"):
        with pytest.raises(bm.BellmapError, match=r"does not read.*numpy.save"):
            bm.read_q(room(), name)


def test_settings_in_a_map_are_read_and_options_win(solved):
    text = "gamma = 0.5\nS.G\nStep reward: -1\ngoal = 10\n"
    assert solved(text, "m.txt", gamma=None).start_value == pytest.approx(4)
    assert solved(text, "m.txt", step_reward=0).start_value == pytest.approx(9)
    with pytest.raises(bm.ModelError, match="no setting 'wind'"):
        solved("S.G\nwind = 2", "m.txt")


def test_an_unknown_character_is_reported_once():
    with pytest.raises(bm.ModelError, match=r"^line 1, column 2: unknown character 'X'"):
        bm.gridworld(["SX.", *[".X."] * 500, "..G"])


@pytest.mark.parametrize(
    "line",
    [
        "solve inventory --horizon 2.7",
        "solve forest --sweeps 1.5",
        "learn forest --seed 0.4",
        "learn forest --episode-limit 9.9",
        "learn forest --steps 10.000",
        "compare forest --seeds 2.5",
    ],
)
def test_a_count_is_never_rounded(run_cli, line):
    status, _, error = run_cli(line)
    assert (status, line.split()[-1] in error) == (2, True)
