"""Data frames, dictionaries and rows give the same model as a file."""

import io

import pandas as pd

import bellmap as bm
from tests.support.models import HEADER, PLAN, plan
from tests.support.tables import PLAN_TEXT


def test_frames_dictionaries_and_rows_with_a_header():
    frame = pd.read_csv(io.StringIO(PLAN_TEXT), keep_default_na=False, dtype={"state": str})
    tables = (
        frame,
        frame.iloc[:, ::-1],
        frame.to_dict("records"),
        pd.DataFrame(PLAN),
        iter([HEADER.split(","), *PLAN]),
    )
    assert {bm.from_table(table, gamma=0.9).fingerprint for table in tables} == {plan().fingerprint}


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
