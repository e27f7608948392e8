"""A missing extra is named with the command that installs it."""

import importlib.util

import pytest


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("learn forest --learner dqn", "deep"),
        ("play", "web"),
        ("compare forest --cluster x", "cluster"),
    ],
)
def test_a_missing_extra_names_its_install_command(run_cli, monkeypatch, line, extra):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    status, _, err = run_cli(line)
    assert (status, f'pip install ".[{extra}]"' in err) == (2, True)
