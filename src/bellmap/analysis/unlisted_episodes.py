"""Playing episodes in a model that is too large to list, with one call of `step` for them all."""

import numpy as np

from bellmap._util.arrays import Floats, Ints, cumulative, draw_from_ranges
from bellmap._util.progress import Progress
from bellmap.analysis.episodes import Episodes
from bellmap.model.mdp import MDP
from bellmap.results.steps import StepLog
from bellmap.sources.policies.policy import Policy


def play_unlisted(
    mdp: MDP, policy: Policy, n_episodes: int, limit: int, seed: int, n_logged: int
) -> tuple[Episodes, StepLog]:
    """Play `n_episodes` episodes. Return their results, and the steps of the first `n_logged`."""
    dynamics = mdp.unlisted
    assert dynamics is not None
    rng = np.random.default_rng(seed)
    first_state = rng.choice(mdp.n_states, n_episodes, p=mdp.start).astype(np.int32)
    episodes = Episodes(
        returns=np.zeros(n_episodes),
        undiscounted_returns=np.zeros(n_episodes),
        lengths=np.zeros(n_episodes, np.int64),
        durations=np.zeros(0),
        first_state=first_state,
        last_state=first_state.copy(),
        last_outcome=np.full(n_episodes, -1, np.int32),
        has_ended=mdp.space.terminal[first_state],
    )
    player = _ActionSampler(policy, rng)
    none = np.zeros(0, np.int32)
    logged = [(none, none, none, np.zeros(0), none, np.zeros(0, bool))]

    with Progress("Simulating") as progress:
        for stage in range(limit):
            going = np.flatnonzero(~episodes.has_ended)
            if len(going) == 0:
                break
            state = episodes.last_state[going]
            action = player.actions(state, stage)
            next_state, reward, terminated = dynamics.draw(state, action, rng, stage)
            episodes.returns[going] += mdp.gamma**stage * reward
            episodes.undiscounted_returns[going] += reward
            episodes.lengths[going] += 1
            episodes.last_state[going] = next_state
            episodes.has_ended[going] = terminated

            is_logged = going < n_logged
            if is_logged.any():
                fields = (going, state, action, reward, next_state, terminated)
                logged.append(tuple(field[is_logged] for field in fields))  # type: ignore[arg-type]
            progress.update((stage + 1) / limit)

    episode, *columns = map(np.concatenate, zip(*logged, strict=True))
    order = np.argsort(episode, kind="stable")
    state, action, reward, next_state, terminated = (column[order] for column in columns)
    by_stage = dynamics.n_stages is not None
    return episodes, StepLog(
        mdp.states, mdp.actions, state, action, reward, next_state, terminated, by_stage=by_stage
    )


class _ActionSampler:
    """Draws a policy's actions."""

    def __init__(self, policy: Policy, rng: np.random.Generator) -> None:
        assert policy.space is not None
        self._policy = policy
        self._space = policy.space
        self._rng = rng
        self._sums: Floats | None = None

    def actions(self, state: Ints, stage: int) -> Ints:
        """Return the position of an action for each of some states that are not terminal."""
        policy = self._policy
        space = self._space
        if policy.stages is not None and policy.mixes is None:
            return np.asarray(space.pair_action[policy.stages[stage, state]])
        if self._sums is None or policy.stages is not None:
            self._sums = cumulative(policy.at(stage))
        first = space.pair_offsets[state]
        stop = space.pair_offsets[state + 1]
        pairs = draw_from_ranges(self._sums, first, stop, self._rng.random(len(state)))
        return np.asarray(space.pair_action[pairs])
