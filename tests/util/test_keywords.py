"""An option under the name that another library gives it gets a hint."""

import pytest

import bellmap as bm

ROOM = bm.gridworld("S.G")


@pytest.mark.parametrize(
    ("call", "hint"),
    [
        (lambda: bm.gridworld("S.G", beta=0.9), "did you mean gamma"),
        (lambda: bm.load("forest", discount=0.9), "did you mean gamma"),
        (lambda: bm.solve(ROOM, beta=0.9), "gamma belongs to the model"),
        (lambda: bm.solve(ROOM, theta=1e-3), "did you mean tol"),
        (lambda: bm.learn(ROOM, discount=0.9), "did you mean gamma"),
        (lambda: bm.learn(ROOM, alpha=0.1), "alpha belongs to the learner"),
        (lambda: bm.estimate(ROOM, "uniform", n_episodes=9), "did you mean episodes"),
        (lambda: bm.QLearning(lr=0.1), "did you mean alpha"),
        (lambda: bm.QLearning(gamma=0.9), "gamma belongs to the model"),
        (lambda: bm.QLearningAgent([0, 1], discount=0.9), "did you mean gamma"),
        (lambda: bm.gridworld("S.G", gamma=1.04), "1/1.04"),
    ],
)
def test_in_python(call, hint):
    with pytest.raises(bm.BellmapError, match=hint):
        call()


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("solve forest --discount 0.9", "mean --gamma"),
        ("solve forest --living-reward=-1", "mean --step-reward"),
        ("solve forest --interest 0.04", "1/1.04"),
        ("solve forest --gamma 4%", "1/1.04"),
        ("learn forest --lr 0.1", "mean --alpha"),
    ],
)
def test_on_the_command_line(run_cli, line, hint):
    status, _, error = run_cli(line)
    assert (status, hint in error) == (2, True)
