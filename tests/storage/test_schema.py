"""Every released version of the format opens whole, and the docs describe the present one."""

import dataclasses
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest

import bellmap as bm
from bellmap.storage.migrations import VERSION, migrate
from bellmap.storage.schema import BY_TAG

DATA = Path(__file__).parents[1] / "data"
SAVED = sorted(DATA.glob("version-*/*.npz"))
# Only a model can be given another objective, which is when `gamma_is_stated` matters.
NOT_SAVED = {"model", "path", "gamma_is_stated"}
ADDED_BY_MIGRATION = {
    ("Run", "given"),
    ("NetworkRun", "given"),
    ("Objective", "fitted"),
    ("Objective", "fitted_in_part"),
    ("MethodTrial", "noise"),
    ("Rules", "poor_unreached"),
    ("Simulation", "estimate"),
}


def content(path):
    """Return a file's result, with arrays in place of their names and no empty fields."""

    def plain(item, tag=None):
        if isinstance(item, list):
            return list(map(plain, item))
        if not isinstance(item, dict):
            return item
        if "array" in item:
            array = arrays[item["array"]]
            return str(array.dtype), array.shape, array.tobytes()
        return {
            name.removeprefix("known_"): plain(each, name)
            for name, each in item.items()
            if each not in (None, [], {"mapping": []}) and (tag, name) not in ADDED_BY_MIGRATION
        }

    with np.load(path) as arrays:
        return plain(json.loads(arrays["description"].tobytes())["result"])


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_old_file_opens_whole_and_can_be_shown(folder, path):
    result = bm.open_result(path)
    bm.save(result, "again.npz")
    assert content("again.npz") == content(path)
    bm.show(result, file=(text := io.StringIO()))
    bm.save(result, "table.csv")
    assert bm.verdict(result) in text.getvalue()
    assert "<main>" in bm.report(result).html


def test_what_version_1_files_hold():
    def opened(name):
        return bm.open_result(DATA / "version-1" / f"{name}.npz")

    assert opened("average").gain == pytest.approx([3.24] * 3)
    assert opened("blackjack").start_value == pytest.approx(-0.043113, abs=1e-6)
    assert opened("random-audit").played.probabilities("s") == {"good": 0.7, "bad": 0.3}
    assert opened("horizon-audit").optimal.action(0, stage=1) == 2
    assert opened("binned").action(np.zeros(4)) in (0, 1)
    assert opened("run").given == ("alpha",)
    assert opened("endless-costs").V.tolist() == [2, 1, 0, np.inf]
    assert [run.gamma for run in opened("methods").runs] == [0.5, 0.5, 0.9, 0.9]


def test_advice_from_version_2_does_not_claim_to_know_the_loss_that_would_cancel_it():
    advice = bm.open_result(DATA / "version-2" / "advice.npz")
    assert advice.gain.estimate > 0
    assert advice.rare_loss is None
    assert "a loss too rare to have shown in the log could cancel" in bm.verdict(advice)


def test_advice_from_version_2_says_so_if_its_intervals_ignored_unseen_states():
    fields = {"tries": np.array([9.0, 0.0]), "remarks": ("a remark",)}
    kept, added = migrate("Improvement", fields, 2)["remarks"]
    assert kept == "a remark"
    assert "too narrow" in added
    assert migrate("Improvement", fields, 3) == fields


def test_advice_from_version_3_names_that_loss():
    advice = bm.open_result(DATA / "version-3" / "advice.npz")
    assert (1 - advice.rare_loss.chance) ** advice.rare_loss.tries == pytest.approx(0.05)
    assert f"to have shown in the {advice.rare_loss.tries:,} tries" in bm.verdict(advice)


def test_each_version_has_files():
    assert {path.parent.name for path in SAVED} == {
        f"version-{each + 1}" for each in range(VERSION)
    }


@pytest.mark.parametrize("record", BY_TAG.values(), ids=BY_TAG)
def test_the_schema_leaves_no_field_out(record):
    kind = record.kind
    own = getattr(kind, "_fields", None) or [field.name for field in dataclasses.fields(kind)]
    assert set(own) - NOT_SAVED == set(record.fields.values())


def test_the_docs_list_every_tag_and_field():
    text = (
        (DATA.parents[1] / "docs" / "formats.md")
        .read_text("utf-8")
        .partition("| Tag | Fields |")[2]
    )
    rows = re.findall(r"^\| `(\w+)` \| (.*) \|$", text, re.MULTILINE)
    assert {tag: fields.split(", ") for tag, fields in rows} == {
        tag: list(record.fields) for tag, record in BY_TAG.items()
    }
