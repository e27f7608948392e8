"""The schema holds every field of every record, and the docs list the same."""

import dataclasses
import re

import pytest

from bellmap.storage.schema import BY_TAG
from tests.support.files import ROOT

# Only a model can be given another objective, which is when `gamma_is_stated` matters.
# `find_policies` and `find_true_values` need the model too. A file holds no `function`.
NOT_SAVED = {
    "tie_margin",
    "model",
    "path",
    "gamma_is_stated",
    "find_policies",
    "find_true_values",
    "function",
}
# Marks keep neither the paths of the submissions nor their whole audits.
NOT_SAVED |= {"side_paths", "audit"}


@pytest.mark.parametrize("record", BY_TAG.values(), ids=BY_TAG)
def test_the_schema_leaves_no_field_out(record):
    kind = record.kind
    own = getattr(kind, "_fields", None) or [field.name for field in dataclasses.fields(kind)]
    assert set(own) - NOT_SAVED == set(record.fields.values())


def test_the_docs_list_every_tag_and_field():
    text = (ROOT / "docs" / "formats.md").read_text("utf-8").partition("| Tag | Fields |")[2]
    rows = re.findall(r"^\| `(\w+)` \| (.*) \|$", text, re.MULTILINE)
    assert {tag: fields.split(", ") for tag, fields in rows} == {
        tag: list(record.fields) for tag, record in BY_TAG.items()
    }
