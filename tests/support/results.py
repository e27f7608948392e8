"""A result as the terminal prints it, and as JSON."""

import io
import json

import bellmap as bm
from bellmap.views.presenters.base import present


def saved_as_json(folder, result):
    (folder / "plan.json").write_text(json.dumps(present(result).document()))
    return json.loads((folder / "plan.json").read_text())


def words(text):
    return " ".join(text.split())


def printed(result):
    return words(shown(result))


def shown(*results, **options):
    file = io.StringIO()
    bm.show(*results, file=file, **options)
    return file.getvalue()
