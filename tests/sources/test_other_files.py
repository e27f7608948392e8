"""Arrays, maps in other alphabets, JSON and programs."""

import json

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

import bellmap as bm
from bellmap.cli.main import main
from tests.support.workbooks import workbook

# The forest of INRA's MDP Toolbox, whose manual gives these values.
P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
R = np.array([[0, 0], [0, 1], [4, 2]])
FOREST = pytest.approx([26.244, 29.484, 33.484])


@pytest.mark.parametrize(
    ("layout", "axes"), [("ASS", (0, 1, 2)), ("SAS", (1, 0, 2)), ("SSA", (1, 2, 0))]
)
def test_arrays_in_each_layout(folder, layout, axes):
    by_outcome = np.broadcast_to(R.T[:, :, None], P.shape).transpose(axes)
    for rewards in (R, by_outcome):
        np.savez("m.npz", transitions=P.transpose(axes), R=rewards, discount=0.9)
        savemat("m.mat", {"P": P.transpose(axes), "R": rewards, "discount": 0.9, "S": 3})
        for name in ("m.npz", "m.mat"):
            assert bm.solve(bm.load(name, layout=layout)).V == FOREST
    with pytest.raises(bm.ModelError, match="--layout SSA"):
        bm.load("m.npz")


def test_matlab_cells_of_sparse_matrices_and_of_names(folder):
    cells = np.empty(2, object)
    cells[:] = [sparse.csc_array(each) for each in P]
    savemat("m.mat", {"P": cells, "R": R, "actions": np.array(["wait", "cut"], object)})
    best = bm.solve(bm.load("m.mat", gamma=0.9))
    assert (best.V, best.action(2)) == (FOREST, "wait")


def test_members_are_named_or_refused(folder):
    np.savez("m.npz", first=P, second=R)
    with pytest.raises(bm.ModelError, match="--members"):
        bm.load("m.npz", layout="ASS", gamma=0.9)
    options = {"layout": "ASS", "gamma": 0.9, "members": "P=first,R=second"}
    with pytest.raises(bm.ModelError, match="--maximize"):
        bm.load("m.npz", **options)
    assert bm.solve(bm.load("m.npz", minimize=False, **options)).V == FOREST
    np.savez("m.npz", P=P, R=R, upkeep=np.ones(3))
    with pytest.raises(bm.ModelError, match="--ignore upkeep"):
        bm.load("m.npz", layout="ASS", gamma=0.9)
    best = bm.solve(bm.load("m.npz", layout="ASS", gamma=0.9, reward="R - upkeep"))
    assert (best.V + 10, best.totals["upkeep"]) == (FOREST, pytest.approx(10))
    np.savez("m.npz", P=P, R=R, gamma=0.5, terminal_state=2)
    with pytest.raises(bm.ModelError, match="--ignore terminal_state"):
        bm.load("m.npz", layout="ASS")
    assert bm.load("m.npz", layout="ASS", horizon=3, ignore="terminal_state").gamma == 0.5
    np.savez("m.npz", P=np.array([{}], object), R=R)
    with pytest.raises(bm.BellmapError, match="never opened"):
        bm.load("m.npz", layout="ASS", gamma=0.9)


@pytest.mark.parametrize("layout", ["SAS", "ASS"])
@pytest.mark.parametrize(
    "transitions", [1.0, np.ones(3), np.zeros((0, 0)), sparse.csc_array(P[0]), np.empty(0, object)]
)
def test_transitions_without_a_matrix_for_each_action_are_refused(folder, transitions, layout):
    savemat("m.mat", {"P": transitions, "R": R})
    with pytest.raises(bm.ModelError, match=r"does not fit the layout|empty cell array"):
        bm.load("m.mat", layout=layout, gamma=0.9)


@pytest.mark.parametrize("minimize", [None, False])
@pytest.mark.parametrize("reward", ["", {}])
def test_an_empty_reward_is_refused_if_no_member_is_r(folder, reward, minimize):
    np.savez("m.npz", P=P, upkeep=R)
    with pytest.raises(bm.ModelError, match="reward"):
        bm.load("m.npz", layout="ASS", gamma=0.9, reward=reward, totals="upkeep", minimize=minimize)


def test_arrays_take_labels():
    ages = ["young", "grown", "old"]
    best = bm.solve(
        bm.from_arrays(P, R, layout="ASS", states=ages, actions=["wait", "cut"], gamma=0.9)
    )
    assert (best.action("old"), best.V) == ("wait", FOREST)
    with pytest.raises(bm.ModelError, match="labels for 2"):
        bm.from_arrays(P, R, layout="ASS", states=ages[:2], gamma=0.9)


@pytest.mark.parametrize(
    ("name", "drawing", "options"),
    [
        ("m.txt", "S X\n X\n  G\n".replace("S X", "S  "), {"legend": "X=wall,space=free"}),
        ("m.txt", "S\n X\n  G\nX = wall\nspace = free", {}),
        ("m.csv", "2,0,0\n0,1,0\n0,0,3", {"legend": ["0=free,1=wall", "2=start,3=goal"]}),
        (
            "m.csv",
            "0;0;0\n0;-1;0\n0;0;10",
            {"legend": {0: "free", -1: "wall", 10: "goal"}, "start": (0, 0)},
        ),
        (
            "m.txt",
            "0.0 0.0 0.0\n0.0 1.0 0.0\n0.0 0.0 0.0",
            {"legend": "0=free,1=wall", "start": "0,0", "goal": "2,2"},
        ),
        ("m.txt", "000\n010\n000", {"legend": "0=floor,1=wall", "start": (0, 0), "goal": (2, 2)}),
    ],
)
def test_maps_in_other_alphabets(folder, name, drawing, options):
    (folder / name).write_text(drawing)
    mdp = bm.load(name, gamma=0.5, **options)
    assert mdp.fingerprint == bm.gridworld("S..\n.#.\n..G").fingerprint
    assert bm.solve(mdp).start_value == pytest.approx(0.5**3)


def test_a_map_in_a_workbook_and_in_rows_of_numbers(folder):
    usual = bm.gridworld("S.#\n...\n#.G").fingerprint
    workbook("m.xlsx", maze=[["S", None, "X"], [], ["X", None, "G"]])
    assert bm.load("m.xlsx", legend="X=wall,space=free").fingerprint == usual
    cells = np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]])
    assert bm.gridworld(cells, legend={0: "free", 1: "wall"}, goal=(2, 2)).fingerprint == usual


def test_q_tables_and_policies_in_json(folder):
    mdp = bm.load("russell-norvig")
    best, moves = bm.solve(mdp), list(mdp.actions)
    rows = {state: best.Q[at].tolist() for at, state in enumerate(mdp.states)}
    tables = [
        best.Q.tolist(),
        {str(state): row for state, row in rows.items()},
        {4 * r + c: row for (r, c), row in rows.items()},
        {at: {c: row for (r, c), row in rows.items() if r == at} for at in range(3)},
        {
            "epsilon": 0.1,
            "q_table": {
                f"{r}_{c}": dict(zip(moves, row, strict=True)) for (r, c), row in rows.items()
            },
        },
        {
            str((tuple(map(np.int64, s)), a)): q
            for s, row in rows.items()
            for a, q in zip(moves, row, strict=True)
        },
        {
            f"{r},{c}|{a}": q
            for (r, c), row in rows.items()
            for a, q in zip(moves, row, strict=True)
        },
        [
            {"state": s, "action": a, "q": q}
            for s, row in rows.items()
            for a, q in zip(moves, row, strict=True)
        ],
    ]
    for table in tables:
        (folder / "q.json").write_text(json.dumps(table))
        assert bm.read_q(mdp, "q.json") == pytest.approx(best.Q)
    for policy in (
        {str(list(state)): action for state, action in best.policy.items()},
        {"policy": {f"{r},{c}": best.probabilities((r, c)) for r, c in mdp.states}},
        [moves.index(action or "up") for action in best.policy.values()],
    ):
        (folder / "p.json").write_text(json.dumps(policy))
        assert bm.audit(mdp, policy=bm.read_policy(mdp, "p.json")).loss == 0


def test_blackjack_keys_as_python_prints_them(folder):
    mdp = bm.load("Blackjack-v1", gamma=1)
    best = bm.solve(mdp)
    hands = [(at, state) for at, state in enumerate(mdp.states) if len(state) == 3]
    table = {str((np.int64(s[0]), s[1], bool(s[2]))): best.Q[at].tolist() for at, s in hands}
    (folder / "q.json").write_text(json.dumps(table | {"(25, 3, False)": [0, 0]}))
    assert bm.audit(mdp, q=bm.read_q(mdp, "q.json")).loss == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("{'0': [1, 2]}", "line 1, column 2"),
        ('{"0": [1, 2], "0": [2, 1]}', "twice"),
        ('{"0": {"wait": NaN, "cut": 1}}', "NaN"),
        ('{"9": [1, 2]}', "no state '9'"),
    ],
)
def test_faulty_json(folder, content, cause):
    (folder / "q.json").write_text(content)
    with pytest.raises(bm.BellmapError, match=f"q.json.*{cause}"):
        bm.read_q(bm.load("forest"), "q.json")


def test_a_program_is_run_for_its_model(folder, capsys):
    (folder / "helper_of_mine.py").write_text("NAME = 'forest'")
    program = "import bellmap as bm\nfrom helper_of_mine import *\nprint(woods := bm.load(NAME))\n"
    (folder / "model.py").write_text(
        program + "if __name__ == '__main__':\n    raise SystemExit(3)\n"
    )
    assert main(["solve", "model.py", "--json"]) == 0
    assert list(json.loads(capsys.readouterr().out)["values"].values()) == FOREST
    (folder / "model.py").write_text(
        program + "other = woods.replace(gamma=0)\ndef make():\n    return other\n"
    )
    with pytest.raises(bm.BellmapError, match="woods, other"):
        bm.load("model.py")
    assert (bm.load("model.py:make").gamma, bm.load("model.py:woods", gamma=0.5).gamma) == (0, 0.5)
    (folder / "model.py").write_text("x = 1\n1 / 0")
    with pytest.raises(bm.BellmapError, match=r"ZeroDivisionError.*model.py, line 2"):
        bm.load("model.py")


def test_no_other_file_is_run(folder):
    for name in ("model.txt", "forest.py"):
        (folder / name).write_text("open('ran', 'w')")
    with pytest.raises(bm.BellmapError):
        bm.load("model.txt")
    assert bm.load("forest").n_states == 3
    assert not (folder / "ran").exists()
