"""A table is read in each of its usual forms, and a fault is named with its line and cause."""

import numpy as np
import openpyxl
import pytest

import bellmap as bm
from tests.support.models import HEADER, PLAN, plan, plan_text
from tests.support.tables import PLAN_TEXT, load_plan, solved

SAVED = {
    "byte-order mark": PLAN_TEXT.encode("utf-8-sig"),
    "windows": PLAN_TEXT.replace("\n", "\r\n").encode("cp1252"),
    "unicode text": PLAN_TEXT.replace(",", "\t").encode("utf-16"),
    "old mac": PLAN_TEXT.replace("\n", "\r").encode(),
    "decimal commas": ("sep=;\n" + PLAN_TEXT.replace(",", ";").replace(".", ",")).encode(),
    "accents stored apart": PLAN_TEXT.replace("usé,repair", "use\u0301,repair").encode(),
    "spaces": PLAN_TEXT.replace(",", " , ").encode(),
    "title and empty rows": (
        "Plan, by state and action\n\n" + PLAN_TEXT.replace("\n", "\n,,,,\n\n")
    ).encode(),
    "shares": PLAN_TEXT.replace("0.75", "75%").replace("0.25", "1/4").encode(),
    "thousands": PLAN_TEXT.replace("-1200", '"-$1,200"').encode(),
    "headings": plan_text("From State,ACTION,To,Prob.,Reward ($)").encode(),
    "craam": plan_text('"idstatefrom","idaction","idstateto","probability","reward"').encode(),
    "letter case": PLAN_TEXT.replace("usé,repair,new", "usé,repair,New")
    .replace("new,run,usé", "NEW,Run,usé")
    .encode(),
    "notes and margins": "\n".join(f",{line},note," for line in PLAN_TEXT.splitlines()).encode(),
    "remarks": f"{PLAN_TEXT}# usé,sell,new,1,500\n{HEADER}\nSource: the works\n".encode(),
}


def test_the_plan_is_solved_as_its_equations_say():
    # Repairing when worn: new = 100 + 0.95 (0.75 new + 0.25 worn), worn = -40 + 0.95 new.
    new, worn = np.linalg.solve([[1 - 0.7125, -0.2375], [-0.95, 1]], [100, -40])
    best = bm.solve(plan())
    assert (best.value("new"), best.value("usé")) == pytest.approx((new, worn))
    assert list(best.states) == ["new", "usé", "NA", "007"]


@pytest.mark.parametrize("variant", SAVED)
def test_files_as_people_save_them(folder, variant):
    assert load_plan(SAVED[variant]).fingerprint == plan().fingerprint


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


def test_a_cost_column_is_minimised(folder):
    mdp = load_plan(
        "state,action,next_state,probability,cost\na,dear,a,1,5\na,cheap,a,1,1\n", gamma=0.5
    )
    best = bm.solve(mdp)
    assert (best.action("a"), best.value("a")) == ("cheap", pytest.approx(2))


def test_endings_by_column_or_by_option(folder):
    by_column = load_plan(f"{HEADER},done\na,go,b,1,1,\nb,go,end,1,2,TRUE\n", start="a")
    by_option = load_plan(f"{HEADER}\na,go,b,1,1\nb,go,end,1,2\n", start="a", terminal="end")
    assert by_column.fingerprint == by_option.fingerprint
    assert bm.solve(by_option).start_value == pytest.approx(2.9)


def test_numbered_states_are_sorted_and_found_by_number(folder):
    mdp = load_plan(f"{HEADER}\n10,0,2,1,0\n2,0,2,1,1\n", gamma=0.5)
    assert list(mdp.states) == ["2", "10"]
    assert bm.solve(mdp).value(10) == pytest.approx(1)


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        (
            PLAN_TEXT.replace("0.75", "0.075").replace("repair,new", "repair,nwe"),
            [
                "line 2: probabilities of state new action run sum to 0.325",
                "line 6: state nwe",
                "did you mean new",
            ],
        ),
        (
            PLAN_TEXT.replace("-40", "forty").replace("NA,replace", ",replace").replace("0.25", ""),
            [
                "line 3: the probability is empty",
                "line 6: the reward 'forty' is not",
                "line 7: the state cell",
            ],
        ),
        (PLAN_TEXT.replace("0.75", "0,75"), ["line 2: it has more cells"]),
        (
            plan_text("state,action,next_state,probabilty,reward"),
            ["probability is missing", "'probabilty'"],
        ),
        (f"{HEADER},terminted\na,go,a,1,1,true", ["terminated is missing"]),
        (f"{HEADER},cost\na,go,a,1,1,1", ["both a reward and a cost"]),
        (f'{HEADER}\na,go,a,1,"1,500"', ["line 2", "could be 1.5 or 1500"]),
        (f"{HEADER},done\na,go,a,1,1,maybe", ["line 2", "true or false"]),
        (PLAN_TEXT.split("\n", 1)[1], ["no header"]),
        (f"{PLAN_TEXT}#usé,sell,new,1,500", ["line 9", "or is the row a comment"]),
        (f"{HEADER},over\na,go,a,1,1,true", ["'over' holds true and false"]),
        (f"{HEADER},notes\na,go,a,1,1,500", ["line 2", "one number or two cells"]),
        (HEADER, ["no rows"]),
        ("", ["empty"]),
    ],
)
def test_faults_name_the_file_the_line_and_the_cause(folder, text, causes):
    with pytest.raises(bm.ModelError) as refusal:
        load_plan(text)
    assert [cause for cause in ["plan.csv", *causes] if cause not in str(refusal.value)] == []


def test_a_table_needs_an_objective():
    with pytest.raises(bm.ModelError, match="give gamma"):
        bm.from_table(PLAN)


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
def test_what_has_two_readings_is_refused(folder, text, cause):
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
def test_ordinary_tables_are_read(folder, text, options, value):
    assert solved(text, gamma=0.5, **options).V[0] == pytest.approx(value)
