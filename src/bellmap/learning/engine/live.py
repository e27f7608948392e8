"""A live Gymnasium environment, which the compiled loop calls back for every step."""

import ctypes
import dataclasses
from collections.abc import Generator
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap.learning.engine import samplers
from bellmap.learning.engine.task import Task, usual_episode_limit, usual_span
from bellmap.learning.envs.greedy_play import Act
from bellmap.learning.envs.live_env import LiveEnv
from bellmap.learning.envs.observations import state_labels
from bellmap.learning.learner import Job
from bellmap.learning.rules.learner_state import NO_PAIR
from bellmap.model.mdp import MDP
from bellmap.results.run import Run
from bellmap.results.value_table import ValueTable

_MOST_OUTCOMES = 1 << 23
_LONGEST_EPISODE = 10_000


class LiveTask(Task):
    """Every state has a pair for every action, and its latest mask says which are legal."""

    def __init__(self, job: Job) -> None:
        assert not isinstance(job.source, MDP)
        states = state_labels(job.source, job.bins)
        usual = min(usual_episode_limit(len(states)), _LONGEST_EPISODE)
        self._live = LiveEnv(job.source, job, states, usual)
        self.space, self.objective = self._live.scope().space, job.objective
        n_pairs = self.space.n_pairs
        self.legal = np.ones(n_pairs, bool)
        self.episode_limit, self.span = self._live.episode_limit, usual_span(job.objective.gamma)
        self.most_outcomes = min(n_pairs * (len(states) + 1), max(_MOST_OUTCOMES, n_pairs))
        self.default_steps = min(max(500_000, 200 * n_pairs), 2_000_000)
        self._ended_in = np.zeros(len(states), bool)
        self._failure: BaseException | None = None
        mailbox = np.zeros(4)
        server = self._serve(mailbox.data, self.legal.reshape(len(states), -1))
        next(server)
        self.advance = samplers.call
        self.world = samplers.EnvCallback(
            ctypes.CFUNCTYPE(None, ctypes.c_int64)(server.send), mailbox
        )

    @property
    def optimistic_value(self) -> float:
        return 0.0

    @property
    def has_free_cycles(self) -> bool:
        return True

    def raise_if_failed(self) -> None:
        if self._failure:
            raise self._failure

    def playable(self) -> Flags:
        return self._live.playable().ravel()

    def table(self, q: Floats, visits: Ints) -> tuple[ValueTable, Ints]:
        visited, pairs = self._visited(visits), np.flatnonzero(self.playable())
        # Where episodes only ever ended, nothing more is earned.
        final = self._ended_in & ~visited
        values = self.objective.sign * np.where(final[self.space.pair_state], 0, q)[pairs] + 0.0
        return ValueTable.greedy(self._live.scope(), values, visited | final), pairs

    def play(self, table: ValueTable, episodes: int) -> Floats:
        return self._live.greedy_play.some(self._acting(table), episodes)

    def tried_out(self, run: Run) -> Run:
        """Add the returns of greedy play to a finished run."""
        if run.interrupted:
            return run
        returns = self._live.greedy_play.final(self._acting(run.table), run.steps)
        note = "; ".join(filter(None, [run.note, self._live.greedy_play.note])) or None
        return dataclasses.replace(run, greedy_returns=returns, note=note)

    def _acting(self, table: ValueTable) -> Act:
        live, played = self._live, table.chosen_action.tolist()

        def act(observation: Any, legal: Flags | None) -> Any:
            action = played[state := live.position(observation)]
            if legal is not None and not legal[action]:
                options = np.flatnonzero(legal)
                action = options[np.argmax(self.objective.sign * table.Q[state, options])]
            return live.moves[action]

        return act

    def _serve(self, mailbox: Any, legal: Flags) -> Generator[None, int]:
        """Answer the loop's calls. As a generator, it catches even a Ctrl-C between two of them."""
        live, find, n_actions = self._live, self.space.states.find, len(self.space.actions)
        try:
            while True:
                pair = yield
                if pair == NO_PAIR:
                    (observation, mask), reward, terminated, truncated = (
                        live.reset(),
                        0.0,
                        False,
                        False,
                    )
                    live.starts[live.position(observation)] += 1
                else:
                    observation, mask, reward, terminated, truncated = live.step(pair % n_actions)
                if (state := find(observation)) is None:
                    # Some environments let the last observation, never acted on, leave the space.
                    state = 0 if terminated else live.position(observation)
                elif terminated:
                    self._ended_in[state] = True
                elif mask is not None:
                    legal[state] = mask
                    live.ever_legal[state] |= mask
                mailbox[samplers.REWARD] = reward
                mailbox[samplers.TERMINATED] = 1.0 if terminated else 0.0
                mailbox[samplers.TRUNCATED] = 1.0 if truncated else 0.0
                mailbox[samplers.STATE] = state
        except GeneratorExit:
            raise
        except BaseException as error:
            self._failure = error
        while True:
            yield
