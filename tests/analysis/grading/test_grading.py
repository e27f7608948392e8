"""A folder is graded file by file, whatever a class hands in."""

import json
import os
import pickle
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bellmap as bm
from bellmap.analysis import audit as audit_module
from bellmap.analysis.grading import grade as grade_module

# From the start, going right is worth 0.9, and going left for ever is worth 0.
CORRIDOR = bm.gridworld("S.G", gamma=0.9)
LAKE = bm.load("FrozenLake-v1", gamma=0.99)
Q = bm.solve(LAKE).Q
BEST = Q.argmax(axis=1)
NAMES = ["left", "down", "right", "up"]
posix_only = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux's file names")


def rows_of(mdp, folder, **options):
    return {row.file: row for row in bm.grade(mdp, folder, **options).rows}


def test_losses_and_errors_are_those_worked_by_hand(folder):
    (folder / "left.txt").write_text("L R G")
    np.save("high.npy", bm.solve(CORRIDOR).Q + np.array([[0.5], [0.5], [0]]))
    rows = rows_of(CORRIDOR, folder)
    assert (rows["left.txt"].loss, rows["left.txt"].value_error) == (pytest.approx(0.9), None)
    assert "where it plays left and the best is right" in rows["left.txt"].feedback
    assert (rows["high.npy"].loss, rows["high.npy"].value_error) == (0, pytest.approx(0.5))


def test_the_content_tells_a_q_table_from_a_policy(folder):
    np.savetxt("q.txt", Q)
    np.savez("q.npz", Q)
    np.savez("q-beside.npz", Q=Q, returns=np.arange(9))
    pd.DataFrame(Q, columns=NAMES).to_excel("q.xlsx")
    pd.DataFrame(Q).to_csv("q.CSV")
    (folder / "q.json").write_text(json.dumps(Q.tolist()))
    np.save("policy.npy", BEST)
    np.save("policy-one-hot.npy", np.eye(4)[BEST])
    np.savetxt("policy-map.csv", BEST.reshape(4, 4), "%d", ",")
    (folder / "policy.json").write_text(json.dumps(dict(enumerate(BEST.tolist()))))
    bm.save(bm.solve(LAKE), "saved.npz")
    kinds = {"q": "q-table", "p": "policy", "s": "saved result"}
    rows = rows_of(LAKE, folder)
    assert len(rows) == 11
    for name, row in rows.items():
        assert (row.kind, row.loss, row.cause) == (kinds[name[0]], 0, None), name


def test_two_columns_of_states_and_actions_are_a_policy(folder):
    (folder / "policy.csv").write_text("0,0\n1,0\n2,0\n")
    (folder / "q.csv").write_text("26,23\n29,24\n33,25\n")
    # The action 0 pays 1, and the action 1 pays nothing.
    outcomes = [(s, a, (s + 1) % 3, 1, 1 - a) for s in range(3) for a in range(2)]
    rows = rows_of(bm.from_table(outcomes, gamma=0.9), folder).values()
    assert [(row.kind, row.loss) for row in rows] == [("policy", 0), ("q-table", 0)]


def test_options_apply_to_the_files_that_need_them(folder):
    np.save("q.npy", -Q[:, ::-1])
    np.save("policy.npy", 3 - BEST)
    np.save("probabilities.npy", np.eye(4)[3 - BEST])
    pd.DataFrame(-Q, columns=NAMES).to_csv("named.csv", index=False)
    rows = rows_of(LAKE, folder, actions=NAMES[::-1], negated=True)
    assert [row.loss for row in rows.values()] == [0] * 4
    assert rows["probabilities.npy"].kind == "policy"
    with pytest.raises(bm.BellmapError):
        bm.grade(LAKE, folder, actions="left,left")


def test_a_student_is_told_what_to_change_and_not_which_option_to_give(folder):
    np.save("q.npy", Q[:, [3, 1, 0, 2]])
    np.save("policy.npy", np.array([2, 1, 3, 0])[BEST])
    for row in bm.grade(LAKE, folder).rows:
        assert row.cause == "action-order"
        assert "left, down, right, up" in row.feedback
        assert "--" not in row.feedback


def test_a_result_for_another_gamma_is_graded_by_its_policy(folder):
    solution = bm.solve(LAKE.replace(gamma=0.5))
    bm.save(solution, "half.npz")
    (row,) = bm.grade(LAKE, folder).rows
    assert row.cause == "gamma"
    assert row.policy_value == pytest.approx(bm.evaluate(LAKE, solution.policy).start_value)


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


def test_an_unreadable_file_gets_its_reason_and_nothing_is_run(folder):
    (folder / "a.pkl").write_bytes(pickle.dumps(Trap()))
    (folder / "a.npy").write_bytes(pickle.dumps(Trap()))
    np.save("object.npy", np.array([Trap()]))
    np.savez("object.npz", np.array([Trap()]))
    (folder / "a.py").write_text("import os; os.mkdir('sprung')")
    (folder / "empty.csv").touch()
    (folder / "nobody").mkdir()
    with (folder / "huge.csv").open("wb") as file:
        file.truncate(10**7)
    np.save("shape.npy", np.zeros((64, 4)))
    (folder / "typo.csv").write_text("state,action\n0,lfet\n")
    np.save("z.npy", Q)
    reasons = {
        "a.npy": "pickled",
        "a.pkl": "a pickle",
        "a.py": "never run",
        "empty.csv": "empty",
        "huge.csv": "10,000,000 bytes",
        "nobody": "no file was found",
        "object.npy": "pickled",
        "object.npz": "pickled",
        "shape.npy": "(64, 4)",
        "typo.csv": "not graded: line 2",
        "z.npy": "optimal",
    }
    rows = rows_of(LAKE, folder)
    assert list(rows) == list(reasons)
    for name, reason in reasons.items():
        assert reason in rows[name].feedback
        assert str(folder) not in rows[name].feedback
        assert (rows[name].loss is None) == (name != "z.npy")
    assert not (folder / "sprung").exists()


def test_any_failure_stays_in_its_row(folder, monkeypatch):
    read = grade_module.read_submission

    def failing(mdp, path, **options):
        if path.name == "a.npy":
            raise MemoryError
        return read(mdp, path, **options)

    monkeypatch.setattr(grade_module, "read_submission", failing)
    np.save("a.npy", Q)
    np.save("b.npy", Q)
    assert [row.loss for row in bm.grade(LAKE, folder).rows] == [None, 0]


def test_only_clutter_the_model_and_earlier_marks_have_no_row(folder):
    for name in ("Ben_1/q.txt", "ana_2/q.txt", "__MACOSX/q.txt", ".hidden", "~$q.xlsx"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("RRG")
    (folder / "world.txt").write_text("S.G\n")
    mdp = bm.load("world.txt", gamma=0.9)
    for name in ("marks.xlsx", "marks.csv", "marks.npz"):
        bm.save(bm.grade(mdp, folder), name)
    grades = bm.grade(mdp, folder)
    assert [row.file for row in grades.rows] == ["ana_2/q.txt", "Ben_1/q.txt"]
    assert grades.left_out == ("marks.csv", "marks.npz", "marks.xlsx", "world.txt")


@posix_only
def test_names_stay_text_and_links_are_not_followed(folder):
    (folder / "in").mkdir()
    for name in ("=1+1", "a\x1b[2J\n", os.fsdecode(b"\xff")):
        np.save(folder / "in" / f"{name}.npy", Q)
    (folder / "in" / "link.npy").symlink_to("=1+1.npy")
    grades = bm.grade(LAKE, "in")
    bm.save(grades, "marks.xlsx")
    bm.save(grades, "marks.csv")
    cells = openpyxl.load_workbook("marks.xlsx").active["A"][1:]
    assert [cell.value for cell in cells] == [
        "=1+1.npy",
        r"a\x1b[2J\n.npy",
        "link.npy",
        r"\udcff.npy",
    ]
    assert {cell.data_type for cell in cells} == {"s"}
    assert pd.read_csv("marks.csv")["file"][0] == "'=1+1.npy"
    assert [row.loss for row in grades.rows] == [0, 0, None, 0]


def test_the_model_is_solved_once(folder, monkeypatch):
    solves = []
    solve = audit_module.solve_warm_started

    def counting(*arguments):
        solves.append(arguments)
        return solve(*arguments)

    monkeypatch.setattr(audit_module, "solve_warm_started", counting)
    for gamma in (0.5, 0.8, 0.9):
        np.save(f"{gamma}.npy", bm.solve(LAKE.replace(gamma=gamma)).Q)
    assert bm.grade(LAKE, folder).causes == {"gamma": 3}
    assert len(solves) == 1


def test_a_folder_without_submissions_is_refused(folder):
    with pytest.raises(bm.BellmapError, match="holds no submission"):
        bm.grade(LAKE, folder)
    with pytest.raises(bm.BellmapError, match="does not exist"):
        bm.grade(LAKE, "missing")


def test_one_punished_success_shows_a_turned_sign(folder):
    punished = np.zeros((16, 4))
    punished[14, 1:] = -0.1
    np.save("q.npy", punished)
    assert bm.grade(LAKE, folder).causes == {"negated": 1}


def test_a_few_steps_from_an_optimistic_start_are_not_taken_for_a_larger_gamma(folder):
    lake = bm.load("FrozenLake-v1", gamma=0.95, is_slippery=False)
    # Each entry has taken one step of size 0.05 from 1 towards its target.
    ends = bm.solve(lake).Q == 0
    table = np.where(ends, 0.95, 0.9975)
    table[[5, 7, 11, 12, 15]] = 1
    np.save("q.npy", table)
    assert bm.grade(lake, folder).causes == {"too-few-steps": 1}


@pytest.mark.parametrize("objective", [{"gamma": 0.9}, {"horizon": 6}])
def test_the_export_of_a_poor_policy_is_not_improved_by_its_q_values(tmp_path, objective):
    forest = bm.load("forest", **objective)
    cutting = bm.evaluate(forest, lambda age: "cut")
    (tmp_path / "exports").mkdir()
    bm.save(bm.solve(forest), tmp_path / "exports" / "best.csv")
    bm.save(cutting, tmp_path / "exports" / "cutting.csv")
    best, poor = bm.grade(forest, tmp_path / "exports").rows
    assert (best.kind, best.loss, poor.kind) == ("q-table", 0, "policy")
    assert poor.policy_value == pytest.approx(cutting.start_value)
