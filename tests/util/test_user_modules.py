"""Importing the user's own modules."""

import pytest

import bellmap as bm
from bellmap._util.user_modules import import_user_module


@pytest.mark.parametrize("call", ["json.loads('{')", "bellmap.QLearning(alpha=7)"])
def test_an_error_inside_a_library_names_the_users_line(folder, call):
    (folder / "faulty.py").write_text(f"import bellmap, json\n{call}")
    with pytest.raises(bm.BellmapError, match=r"\(faulty.py, line 2\)$"):
        import_user_module("faulty.py")
