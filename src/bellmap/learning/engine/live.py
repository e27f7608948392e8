"""A live Gymnasium environment, which the compiled loop calls back for every step."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.learning.defaults import usual_episode_limit
from bellmap.learning.engine import samplers
from bellmap.learning.engine.callback import Callback
from bellmap.learning.engine.task import Task
from bellmap.learning.envs.greedy_play import Act
from bellmap.learning.envs.live_env import LiveEnv
from bellmap.learning.envs.numbering import numbering_of
from bellmap.learning.learner import Job
from bellmap.learning.rules.learner_state import NO_PAIR
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.results.run import Run
from bellmap.results.value_table import Scope, ValueTable

_FEWEST_STEPS, _MOST_STEPS = 500_000, 2_000_000


class LiveTask(Task):
    """Every state has a pair for every action, and its latest mask says which are legal."""

    def __init__(self, job: Job) -> None:
        assert not isinstance(job.source, MDP)
        self._states = states = numbering_of(job)
        usual = usual_episode_limit(states.expected, job.objective)
        self._live = live = LiveEnv(job.source, job, states, usual)
        self.objective, self.actions, n_actions = job.objective, live.actions, len(live.actions)
        self.offsets = np.arange(0, (states.room + 1) * n_actions, n_actions, dtype=np.int32)
        self._masks = np.ones((states.room, n_actions), bool)
        self.legal, self.episode_limit = self._masks.ravel(), live.episode_limit
        self.default_steps = min(max(_FEWEST_STEPS, 200 * states.expected * n_actions), _MOST_STEPS)
        self._ended_in = np.zeros(states.room, bool)
        self._callback = Callback(self._advance)
        self.advance, self.world = samplers.call, self._callback.channel

    @property
    def states_in_use(self) -> int:
        return len(self._states)

    def scope(self) -> tuple[Scope, Ints]:
        return self._live.scope(), np.flatnonzero(self._live.playable())

    def label_of(self, state: int) -> Label:
        return self._states.label_of(state)

    def actions_of(self, state: int) -> list[Label]:
        return list(self.actions)

    def _final(self, over: MDP | Scope) -> Flags:
        return self._ended_in[: len(over.space.states)]

    def expect(self, states: Iterable[Label]) -> None:
        self._states.expect(states)

    def check(self) -> None:
        self._callback.check()

    def play(self, table: ValueTable, episodes: int) -> Floats:
        return self._live.greedy_play.some(self._acting(table), episodes)

    def tried_out(self, run: Run) -> Run:
        if run.interrupted:
            return run
        returns = self._live.greedy_play.final(self._acting(run.table), run.steps)
        note = "; ".join(filter(None, [run.note, self._live.greedy_play.note])) or None
        return dataclasses.replace(run, greedy_returns=returns, note=note)

    def _acting(self, table: ValueTable) -> Act:
        live, played = self._live, table.chosen_action.tolist()

        def act(observation: Any, legal: Flags | None) -> Any:
            if (state := self._states.find(observation)) is None:
                return live.moves[0 if legal is None else int(legal.argmax())]
            action = played[state]
            if legal is not None and not legal[action]:
                options = np.flatnonzero(legal)
                action = options[np.argmax(self.objective.sign * table.Q[state, options])]
            return live.moves[action]

        return act

    def _advance(self, pair: int, mailbox: Any) -> int:
        live = self._live
        if pair == NO_PAIR:
            (observation, mask), reward, terminated, truncated = live.reset(), 0.0, False, False
            live.starts[state := live.position(observation)] += 1
        else:
            observation, mask, reward, terminated, truncated = live.step(pair % len(live.moves))
            state = self._ending_in(observation) if terminated else live.position(observation)
        if mask is not None:
            self._masks[state] = mask
            live.ever_legal[state] |= mask
        mailbox[samplers.REWARD] = reward
        mailbox[samplers.TERMINATED] = 1.0 if terminated else 0.0
        mailbox[samplers.TRUNCATED] = 1.0 if truncated else 0.0
        return state

    def _ending_in(self, observation: Any) -> int:
        if self.objective.average:
            raise BellmapError(
                "an episode terminated, but average reward is learned in tasks that never end; "
                "give a gamma instead"
            )
        # Some environments let the last observation, never acted on, leave the space.
        if (state := self._states.number(observation)) is None:
            return 0
        self._ended_in[state] = True
        return state
