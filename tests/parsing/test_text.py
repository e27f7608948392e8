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
