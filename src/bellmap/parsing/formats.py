"""Recognising the file formats that bellmap does not read, to say so at once."""

import re
import zipfile
from pathlib import Path

from bellmap._util.errors import BellmapError

_PEEK_BYTES = 20_000
_BY_SUFFIX = {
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
_KEYWORDS = rb"num_?states|num_?actions|discount|mdptype|transitions?|states|actions"
_BY_CONTENT = {
    "JSON": rb"\A\s*(\[\s*)*\{\s*[\"'}\d(]|\A\s*\[\s*\[[\s\[]*-?\d+\.\d",
    "XML": rb"\A\s*<[?!a-z]+\b",
    _BY_SUFFIX[".drn"]: rb"^@type: *\w+\s*$",
    "keyword text": rb"(^ *(%s)\b *([:=].*| [-\d].*|)\r?\n(.*\n)*?){2}" % _KEYWORDS,
}


def head_of(path: Path) -> bytes:
    """Return a file's first bytes. Dropping the zero bytes lets one search see UTF-16 too."""
    with path.open("rb") as file:
        return file.read(_PEEK_BYTES).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")


def foreign_format(path: Path) -> str | None:
    """Name the format of a file that bellmap cannot read, if it is a well-known one."""
    suffix = path.suffix.lower()
    if suffix == ".npz" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            members = [name.removesuffix(".npy") for name in archive.namelist()]
        listed = ", ".join(members[:8]) or "nothing"
        return None if is_saved_result(path) else f"a NumPy archive of {listed}"
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    head = head_of(path)
    found = (name for name, sign in _BY_CONTENT.items() if re.search(sign, head, re.I | re.M))
    return next(found, None)


def is_saved_result(path: Path) -> bool:
    """Whether a file is an archive as `save` writes them."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "description.npy" in archive.namelist()


def unsupported_format_error(path: Path, name: str, advice: str) -> BellmapError:
    """Return the refusal of a file in the format `name`."""
    return BellmapError(f"{path.name} is {name}, a format that bellmap does not read. {advice}")
