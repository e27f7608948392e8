"""Recognising the file formats that bellmap does not read, to say so at once."""

import re
import zipfile
from pathlib import Path

from bellmap._util.errors import BellmapError

# A format shows within its first lines. This leaves room for long comments above them.
_HEAD_BYTES = 20_000
_BYTE_ORDER_MARKS = b"\xef\xbb\xbf\xff\xfe"
# This many names let the user recognise an archive, and keep the message short.
_MEMBERS_NAMED = 8

_FORMAT_OF_SUFFIX = {
    ".tra": "a model checker's explicit format (.tra)",
    ".drn": "Storm's explicit format (.drn)",
    **dict.fromkeys((".json", ".jsonl"), "JSON"),
    ".toml": "TOML",
    ".jani": "a JANI model",
    **dict.fromkeys((".prism", ".nm", ".pm"), "a PRISM program"),
    **dict.fromkeys((".pddl", ".ppddl", ".rddl"), "a planning domain"),
    **dict.fromkeys((".yaml", ".yml"), "YAML"),
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".pt", ".pth"), "a pickle"),
    **dict.fromkeys((".h5", ".hdf5"), "HDF5"),
    ".mat": "a MATLAB file",
    ".parquet": "Parquet",
    ".py": "a Python program",
}

# A keyword, alone on its line or with a value: "states", "numStates 4" or "discount: 0.9".
_KEYWORD_LINE = (
    rb"^ *(num_?states|num_?actions|discount|mdptype|transitions?|states|actions)\b"
    rb" *([:=].*| [-\d].*|)\r?\n"
)
# These patterns are searched for in a file's first bytes, in any letter case.
_PATTERN_OF_FORMAT = {
    # The file starts with an object, as {"P" or [{"state" do, or with floats, as [[0.5 does.
    "JSON": rb"\A\s*(\[\s*)*\{\s*[\"'}\d(]|\A\s*\[\s*\[[\s\[]*-?\d+\.\d",
    # The file starts with a tag, such as <?xml or <mdp>.
    "XML": rb"\A\s*<[?!a-z]+\b",
    # It has a line such as "@type: MDP".
    _FORMAT_OF_SUFFIX[".drn"]: rb"^@type: *\w+\s*$",
    # It has two lines of keywords, with any others between them.
    "keyword text": rb"(" + _KEYWORD_LINE + rb"(.*\n)*?){2}",
}


def head_of(path: Path) -> bytes:
    """Return a file's first bytes. Dropping the zero bytes lets one search see UTF-16 too."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return head.replace(b"\0", b"").lstrip(_BYTE_ORDER_MARKS)


def foreign_format(path: Path) -> str | None:
    """Name the format of a file that bellmap cannot read, if it is a well-known one."""
    suffix = path.suffix.lower()
    if suffix == ".npz" and zipfile.is_zipfile(path):
        return None if is_saved_result(path) else _describe_numpy_archive(path)
    if suffix in _FORMAT_OF_SUFFIX:
        return _FORMAT_OF_SUFFIX[suffix]
    head = head_of(path)
    for name, pattern in _PATTERN_OF_FORMAT.items():
        if re.search(pattern, head, re.IGNORECASE | re.MULTILINE):
            return name
    return None


def _describe_numpy_archive(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        members = [name.removesuffix(".npy") for name in archive.namelist()]
    contents = ", ".join(members[:_MEMBERS_NAMED]) or "nothing"
    return f"a NumPy archive of {contents}"


def is_saved_result(path: Path) -> bool:
    """Whether a file is an archive as `save` writes them."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "description.npy" in archive.namelist()


def unsupported_format_error(path: Path, name: str, advice: str) -> BellmapError:
    """Return the refusal of a file in the format `name`."""
    return BellmapError(f"{path.name} is {name}, a format that bellmap does not read. {advice}")
