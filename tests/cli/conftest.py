"""The fixtures that the tests of the command line share."""

import json

import pytest

from tests.support.models import plan_text


@pytest.fixture
def ask(run_cli, folder):
    """Run a command with --json, and return the one strict object that it prints."""
    (folder / "room.txt").write_text("S..\n...\n..G\n")
    (folder / "plan.csv").write_text(plan_text(), "utf-8")

    def run(line):
        status, out, err = run_cli(f"{line} --json")
        assert (status, err) == (0, "")
        return json.loads(out, parse_constant=pytest.fail)

    return run
