"""A large file is read exactly as a small one is."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bellmap as bm
from bellmap.parsing import body
from tests.support.tables import HEADINGS

CELLS = st.sampled_from(["0.5", "0.5", "0.5", " 0.5", "50%", '"0,5"', "", "x", "1.500"])
ASIDES = st.sampled_from(
    [
        "",
        ",,,,",
        "# a note, in words",
        "Source: here",
        ",".join((*HEADINGS, "reward")),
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
    path.write_bytes(ending.join(["A plan", ",".join((*HEADINGS, "reward")), *lines]).encode())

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
    (folder / "large.csv").write_text(
        "\n".join(map(separator.join, [(*HEADINGS, "reward"), *rows]))
    )
    monkeypatch.setattr(body, "LARGE_FILE_BYTES", 0)
    mdp = bm.load("large.csv", gamma=0.5)
    rewards = [mdp.outcomes(label, "stay")[0].reward for label in labels]
    assert rewards == [float(amount) for amount in texts]
