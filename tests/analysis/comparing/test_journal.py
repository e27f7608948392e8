"""A comparison that is stopped resumes from its own journal, and from no other."""

import json
import subprocess
import sys
import time
from pathlib import Path

import bellmap as bm
from bellmap.analysis.comparing.journal import Journal
from tests.support.learners import QUICK
from tests.support.models import LAKE, one_choice


def test_a_journal_is_kept_for_one_source_and_one_way_to_grade(folder, monkeypatch):
    monkeypatch.setattr(Journal, "discard", lambda self: None)
    options = QUICK | {"journal": folder}
    true = one_choice(1, 0)
    pairs = [
        (one_choice(1, 2), true),
        (one_choice(2, 1), true),
        (one_choice(2, 1), one_choice(0, 1)),
    ]
    pairs += [(one_choice(2, 1), one_choice(1, 0, minimize=True))]
    for resumed in 0, 2:
        results = [bm.compare(source, model=model, **options) for source, model in pairs]
        assert [found.resumed for found in results] == [resumed] * 4
        assert [found.runs[0].loss for found in results] == [1, 0, 1, 1]


def test_a_killed_comparison_resumes(folder, run_cli):
    line = "compare FrozenLake-v1 --seeds 60 --steps 1000000 --workers 1 --journal kept --json"
    with subprocess.Popen([sys.executable, "-m", "bellmap", *line.split()]) as process:
        while process.poll() is None and not any(
            path.read_text().count("\n") > 3 for path in folder.glob("kept/*")
        ):
            time.sleep(0.02)
        process.kill()
    journal = next(folder.glob("kept/*"))
    journal.write_text(journal.read_text() + '\n{"entry": 0, "se')
    other = bm.compare(
        LAKE.replace(gamma=0.9), bm.QLearning(), seeds=1, steps=1_000_000, journal="kept"
    )
    resumed, fresh = (json.loads(run_cli(line)[1]) for _ in range(2))
    assert (other.resumed, resumed["resumed"] >= 3, fresh["resumed"]) == (0, True, 0)
    assert [(run["seed"], run["loss"]) for run in resumed["runs"]] == [
        (run["seed"], run["loss"]) for run in fresh["runs"]
    ]
    assert not journal.exists()


def test_a_full_disk_under_the_journal(run_cli, monkeypatch):
    def full(path, mode="r", *more, opening=Path.open, **options):
        if mode == "a":
            raise OSError(28, "No space left on device")
        return opening(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", full)
    status, _, error = run_cli("compare forest --seeds 2 --steps 10 --journal kept")
    assert (status, error.count("\n"), "No space left" in error) == (2, 1, True)
