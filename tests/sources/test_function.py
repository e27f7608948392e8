"""A model from functions holds the states that can be reached, and its faults are named."""

import itertools

import pytest

import bellmap as bm


def test_a_function_finds_only_what_can_be_reached():
    mdp = bm.from_function(
        4,
        ["halve"],
        lambda n, _: [(1, n // 2, -1), (0, n + 1, 0)],
        terminal=lambda n: n == 0,
        gamma=1,
    )
    assert list(mdp.states) == [0, 1, 2, 4]
    assert bm.solve(mdp).start_value == -3


@pytest.mark.parametrize(
    ("outcomes", "cause"),
    [
        (lambda n, _: [(1, n + 1, 0)], "limit of 100 states"),
        (lambda n, _: ((0.5**k, n, 0) for k in itertools.count(1)), "limit of 5,000 outcomes"),
        (lambda n, _: [(1, [n], 0)], "hashable"),
        (lambda n, _: (1, n, 0), "an outcome is"),
        (lambda n, _: None, "instead of a list"),
        (lambda n, _: [(0.7, n, 0)], "sum to 0.7"),
    ],
)
def test_bad_functions(outcomes, cause):
    with pytest.raises(bm.ModelError, match=cause):
        bm.from_function(0, ["go"], outcomes, gamma=0.9, max_states=100)


def test_a_misspelt_terminal_state_is_refused():
    def outcomes(state, action):
        return [(0.5, "won", 1), (0.5, "lost", 0)]

    with pytest.raises(bm.ModelError, match="'loss' is never reached, but 'lost' is"):
        bm.from_function("play", ["toss"], outcomes, terminal=["won", "loss"], gamma=1)
    game = bm.from_function("play", ["toss"], outcomes, terminal=["won", "lost", "drawn"], gamma=1)
    assert bm.solve(game).start_value == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("terminal", "cause"), [([0.3], "rounding"), ([7], "can be reached"), (["0.1"], "alike")]
)
def test_a_terminal_state_that_is_never_met(terminal, cause):
    with pytest.raises(bm.ModelError, match=cause):
        bm.from_function(
            0.0, [0], lambda s, a: [(1, min(s + 0.1, 0.5), -1)], terminal=terminal, gamma=0.9
        )


@pytest.mark.parametrize("terminal", [[2], {2}, 2, range(2, 5), lambda state: state == 2])
def test_a_function_takes_terminal_states_by_name(terminal):
    mdp = bm.from_function(0, ["go"], lambda s, a: [(1, s + 1, 1)], terminal=terminal, gamma=1)
    assert bm.solve(mdp).V.tolist() == pytest.approx([2, 1, 0])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"by_stage": False}, r"of \(state, action\), but it takes .* give by_stage=True"),
        ({"actions": lambda state: ["go"]}, r"actions must be a function of \(state, stage\)"),
        ({"terminal": lambda state, stage: False}, "a fourth item, terminated"),
    ],
)
def test_a_function_with_other_arguments_is_refused(changes, message):
    arguments = {"actions": ["go"], "outcomes": lambda state, action, stage: [(1, 0, 1)]}
    with pytest.raises(bm.BellmapError, match=message):
        bm.from_function(0, **arguments | {"by_stage": True} | changes, horizon=2)
