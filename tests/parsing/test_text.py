"""Text is read in every documented encoding, and a guess at the encoding is reported."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bellmap as bm
from bellmap.parsing.text import read_text

WORDS = ["usé", "€5", "Größe", "“x”", "→ ↓", "✓", "状態", "a,b", "0.5", "\t", "\r", "\n", "\r\n"]


@given(
    words=st.lists(st.sampled_from(WORDS), min_size=1, max_size=30),
    repeats=st.sampled_from([1, 500]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_every_documented_encoding_reads_back(tmp_path_factory, words, repeats, encoding):
    data = (" ".join(words) * repeats).encode(encoding, "ignore")
    path = tmp_path_factory.getbasetemp() / "text.txt"
    path.write_bytes(data)
    assert read_text(path) == data.decode(encoding)


def test_other_bytes_are_refused(folder):
    (folder / "a.txt").write_bytes(bytes(range(256)))
    with pytest.raises(bm.BellmapError, match="not a text file"):
        read_text("a.txt")


CYRILLIC = "state,action,next_state,probability,reward\n" + "новый,ждать,новый,1,1\n"


def test_a_file_that_is_not_unicode_says_how_it_was_read(folder):
    (folder / "t.csv").write_bytes(CYRILLIC.encode("cp1251"))
    with pytest.warns(UnicodeWarning, match="Windows-1252.*íîâûé.*--encoding"):
        bm.load("t.csv", gamma=0.5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("saved_as", "named"),
    [
        ("cp1251", "windows-1251"),
        ("koi8-r", "KOI8-R"),
        ("shift_jis", "sjis"),
        ("gbk", "gbk"),
        ("utf-16-le", "utf-16-le"),
        ("utf-8-sig", "utf-8-sig"),
        ("utf-8", "cp1251"),
        ("utf-16", None),
    ],
)
def test_a_named_encoding(folder, saved_as, named):
    (folder / "t.csv").write_bytes(CYRILLIC.encode(saved_as))
    assert bm.solve(bm.load("t.csv", gamma=0.5, encoding=named)).value("новый") == pytest.approx(2)


def test_the_command_line_names_the_encoding(run_cli, folder):
    (folder / "t.csv").write_bytes(CYRILLIC.encode("cp1251"))
    status, _, message = run_cli("solve t.csv --gamma 0.5")
    assert status == 0
    assert message.startswith("bellmap: t.csv is not Unicode, so it was read as Windows-1252")
    assert message.count("\n") == 1
    assert "новый" in run_cli("solve t.csv --gamma 0.5 --encoding cp1251")[1]
    assert "no encoding 'klingon'" in run_cli("solve t.csv --gamma 0.5 --encoding klingon")[2]
    assert "not a text file" in run_cli("solve t.csv --gamma 0.5 --encoding utf-8")[2]
