import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bellmap as bm
from tests.support.models import HEADER, PLAN, plan, plan_text

CLEAN = plan_text()
SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r").encode(),
    "decimal commas": ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ",")).encode(),
    "accents stored apart": CLEAN.replace("usé,repair", "use\u0301,repair").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "title and empty rows": (
        "Plan, by state and action\n\n" + CLEAN.replace("\n", "\n,,,,\n\n")
    ).encode(),
    "shares": CLEAN.replace("0.75", "75%").replace("0.25", "1/4").encode(),
    "thousands": CLEAN.replace("-1200", '"-$1,200"').encode(),
    "headings": plan_text("From State,ACTION,To,Prob.,Reward ($)").encode(),
    "craam": plan_text('"idstatefrom","idaction","idstateto","probability","reward"').encode(),
    "letter case": CLEAN.replace("usé,repair,new", "usé,repair,New")
    .replace("new,run,usé", "NEW,Run,usé")
    .encode(),
    "notes and margins": "\n".join(f",{line},note," for line in CLEAN.splitlines()).encode(),
    "remarks": f"{CLEAN}# usé,sell,new,1,500\n{HEADER}\nSource: the works\n".encode(),
}


def load(folder, text, **options):
    (folder / "plan.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return bm.load("plan.csv", **({"gamma": 0.95} | options))


def test_the_plan_is_solved_as_its_equations_say():
    # Repairing when worn: new = 100 + 0.95 (0.75 new + 0.25 worn), worn = -40 + 0.95 new.
    new, worn = np.linalg.solve([[1 - 0.7125, -0.2375], [-0.95, 1]], [100, -40])
    best = bm.solve(plan())
    assert (best.value("new"), best.value("usé")) == pytest.approx((new, worn))
    assert list(best.states) == ["new", "usé", "NA", "007"]


@pytest.mark.parametrize("variant", SAVED)
def test_files_as_people_save_them(folder, variant):
    assert load(folder, SAVED[variant]).fingerprint == plan().fingerprint


def test_a_workbook_with_a_cover_sheet_and_a_title(folder):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("model")
    for row in ["Maintenance"], [], HEADER.upper().split(","), *PLAN:
        sheet.append(row)
    book.save("plan.xlsx")
    assert bm.load("plan.xlsx", gamma=0.95).fingerprint == plan().fingerprint
    book.copy_worksheet(sheet)
    book.save("plan.xlsx")
    with pytest.raises(bm.ModelError, match="each hold a table"):
        bm.load("plan.xlsx", gamma=0.95)
    assert bm.load("plan.xlsx", gamma=0.95, sheet="model").n_states == 4


def test_frames_dictionaries_and_rows_with_a_header():
    frame = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False, dtype={"state": str})
    tables = (
        frame,
        frame.iloc[:, ::-1],
        frame.to_dict("records"),
        pd.DataFrame(PLAN),
        iter([HEADER.split(","), *PLAN]),
    )
    assert {bm.from_table(table, gamma=0.9).fingerprint for table in tables} == {plan().fingerprint}


def test_a_cost_column_is_minimised(folder):
    mdp = load(
        folder, "state,action,next_state,probability,cost\na,dear,a,1,5\na,cheap,a,1,1\n", gamma=0.5
    )
    best = bm.solve(mdp)
    assert (best.action("a"), best.value("a")) == ("cheap", pytest.approx(2))


def test_endings_by_column_or_by_option(folder):
    by_column = load(folder, f"{HEADER},done\na,go,b,1,1,\nb,go,end,1,2,TRUE\n", start="a")
    by_option = load(folder, f"{HEADER}\na,go,b,1,1\nb,go,end,1,2\n", start="a", terminal="end")
    assert by_column.fingerprint == by_option.fingerprint
    assert bm.solve(by_option).start_value == pytest.approx(2.9)


def test_numbered_states_are_sorted_and_found_by_number(folder):
    mdp = load(folder, f"{HEADER}\n10,0,2,1,0\n2,0,2,1,1\n", gamma=0.5)
    assert list(mdp.states) == ["2", "10"]
    assert bm.solve(mdp).value(10) == pytest.approx(1)


def test_states_that_differ_only_in_case(folder):
    assert load(folder, f"{HEADER}\na,go,A,1,0\nA,go,a,1,1\n").n_states == 2
    assert load(folder, f"{HEADER}\nb,go,B,1,0\nB,stop,b,1,1\n").n_states == 2
    assert list(load(folder, f"{HEADER}\nx,a,y,1,0\ny,A,x,1,1\n").actions) == ["a", "A"]
    with pytest.raises(bm.ModelError, match="differ only in letter case"):
        load(folder, f"{HEADER}\nold,go,OLD,1,0\nOLD,stop,old,1,1\n")
    with pytest.raises(bm.ModelError, match="nothing leads to 'B'"):
        load(folder, f"{HEADER}\nA,go,b,1,0\nb,work,b,1,1\nB,cash,b,1,1000\n", start="A")


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        (
            CLEAN.replace("0.75", "0.075").replace("repair,new", "repair,nwe"),
            [
                "line 2: probabilities of state new action run sum to 0.325",
                "line 6: state nwe",
                "did you mean new",
            ],
        ),
        (
            CLEAN.replace("-40", "forty").replace("NA,replace", ",replace").replace("0.25", ""),
            [
                "line 3: the probability is empty",
                "line 6: the reward 'forty' is not",
                "line 7: the state cell",
            ],
        ),
        (CLEAN.replace("0.75", "0,75"), ["line 2: it has more cells"]),
        (
            plan_text("state,action,next_state,probabilty,reward"),
            ["probability is missing", "'probabilty'"],
        ),
        (f"{HEADER},terminted\na,go,a,1,1,true", ["terminated is missing"]),
        (f"{HEADER},cost\na,go,a,1,1,1", ["both a reward and a cost"]),
        (f'{HEADER}\na,go,a,1,"1,500"', ["line 2", "could be 1.5 or 1500"]),
        (f"{HEADER},done\na,go,a,1,1,maybe", ["line 2", "true or false"]),
        (CLEAN.split("\n", 1)[1], ["no header"]),
        (f"{CLEAN}#usé,sell,new,1,500", ["line 9", "or is the row a comment"]),
        (f"{HEADER},over\na,go,a,1,1,true", ["'over' holds true and false"]),
        (f"{HEADER},notes\na,go,a,1,1,500", ["line 2", "one number or two cells"]),
        (HEADER, ["no rows"]),
        ("", ["empty"]),
    ],
)
def test_faults_name_the_file_the_line_and_the_cause(folder, text, causes):
    with pytest.raises(bm.ModelError) as refusal:
        load(folder, text)
    assert [cause for cause in ["plan.csv", *causes] if cause not in str(refusal.value)] == []


def test_a_terminal_state_is_not_merged_with_its_namesake(folder):
    mdp = load(folder, f"{HEADER}\na,go,b,1,1\nb,go,B,1,10\n", terminal="B")
    assert bm.solve(mdp).value("b") == 10


def test_named_fields_are_a_header():
    frame = pd.DataFrame(PLAN, columns=[*HEADER.split(",")[:4], "cost"])
    for table in (
        list(frame.itertuples()),
        frame.to_records(),
        frame.to_dict("list"),
        frame.set_index("state", drop=False),
    ):
        mdp = bm.from_table(table, gamma=0.9)
        assert (mdp.objective.minimize, mdp.fingerprint) == (True, plan().fingerprint)


def test_a_table_needs_an_objective():
    with pytest.raises(bm.ModelError, match="give gamma"):
        bm.from_table(PLAN)


def test_a_damaged_workbook(folder):
    (folder / "plan.xlsx").write_text(CLEAN)
    with pytest.raises(bm.BellmapError, match="not an Excel workbook"):
        bm.load("plan.xlsx", gamma=0.9)
