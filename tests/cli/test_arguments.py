"""The command line reads each option as it is meant, or refuses it."""

import pytest


def test_source_options(ask):
    assert ask("solve FrozenLake-v1 --env-arg is_slippery=False --gamma 1")["start_value"] == 1
    assert ask("solve room.txt --start 2,1 --slip 0/3")["start_value"] == 1
    assert ask("solve plan.csv --gamma 0.5 --terminal usé --terminal-rewards drop --start new")[
        "start_value"
    ] == pytest.approx(160)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("show saved.npz --gamma 0.5", "--gamma has no effect"),
        ("compare forest --method all --alpha 0.5", "--alpha has no effect"),
        ("compare forest --method all --seeds 3", "for learners"),
        ("compare forest --gamma 0.5 --vary gamma=0.8,0.9", "not both"),
        ("solve risk.csv --gamma 0.5 --at-most failure=5%", "in percent already"),
    ],
)
def test_no_option_is_passed_over(run_cli, folder, command, cause):
    assert run_cli("solve forest -o saved.npz")[0] == 0
    rows = "state,action,next_state,probability,reward,failure (%)\na,go,a,1,1,5\n"
    (folder / "risk.csv").write_text(rows)
    status, _, message = run_cli(command)
    assert status == 2
    assert cause in message


@pytest.mark.parametrize(
    "line",
    [
        "solve inventory --horizon 2.7",
        "solve forest --sweeps 1.5",
        "learn forest --seed 0.4",
        "learn forest --episode-limit 9.9",
        "learn forest --steps 10.000",
        "compare forest --seeds 2.5",
    ],
)
def test_a_count_is_never_rounded(run_cli, line):
    status, _, error = run_cli(line)
    assert (status, line.split()[-1] in error) == (2, True)


def test_gamma_may_be_a_fraction(run_cli):
    assert run_cli("solve forest --gamma 1/1.25") == run_cli("solve forest --gamma 0.8")
