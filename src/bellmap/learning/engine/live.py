"""A live Gymnasium environment, which the compiled loop calls back for every step."""

import ctypes
import dataclasses
from collections.abc import Generator
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints, frozen, offsets_of
from bellmap._util.errors import BellmapError
from bellmap.learning.engine import samplers
from bellmap.learning.engine.task import Task, usual_episode_limit, usual_span
from bellmap.learning.envs.greedy_play import Act, GreedyPlay
from bellmap.learning.envs.observations import as_sent, finite_labels, state_labels
from bellmap.learning.learner import Job
from bellmap.learning.rules.learner_state import NO_PAIR
from bellmap.model.limits import MAX_DENSE_ENTRIES
from bellmap.model.mdp import MDP
from bellmap.model.space import Space
from bellmap.results.solution import Run
from bellmap.results.value_table import Scope, ValueTable
from bellmap.sources.gym import environment

_MOST_OUTCOMES = 1 << 23
_LONGEST_EPISODE = 10_000


class LiveTask(Task):
    """Every state has a pair for every action, and its latest mask says which are legal."""

    def __init__(self, job: Job, seed: np.random.SeedSequence) -> None:
        assert not isinstance(job.source, MDP)
        self._env, self.objective = job.source, job.objective
        env = self._env
        states, actions = state_labels(env, job.bins), finite_labels(env.action_space, "actions")
        n_states, n_pairs = len(states), len(states) * len(actions)
        if n_pairs > MAX_DENSE_ENTRIES:
            raise BellmapError(
                f"the table has {n_pairs:,} entries; the limit is {MAX_DENSE_ENTRIES:,}"
            )
        self.space = Space(
            states,
            actions,
            frozen(offsets_of(np.full(n_states, len(actions)))),
            np.tile(np.arange(len(actions), dtype=np.int32), n_states),
            environment.layout_of(env),
            environment.action_names(env),
            environment.chart_of(env, states),
        )
        self.legal = self._legal = np.ones(n_pairs, bool)
        self._ever_legal = np.zeros((n_states, len(actions)), bool)
        usual = min(usual_episode_limit(n_states), _LONGEST_EPISODE)
        self.episode_limit = job.episode_limit or environment.step_limit_of(env) or usual
        self.span = usual_span(job.objective.gamma)
        self.most_outcomes = min(n_pairs * (n_states + 1), max(_MOST_OUTCOMES, n_pairs))
        self.default_steps = min(max(500_000, 200 * n_pairs), 2_000_000)

        self._trials = GreedyPlay(env, self.episode_limit, job.seed)
        self._moves = [as_sent(env.action_space, action) for action in actions]
        self._starts = np.zeros(n_states)
        self._ended_in = bytearray(n_states)
        self._failure: BaseException | None = None
        mailbox = np.zeros(4)
        server = self._serve(mailbox.data, int(seed.generate_state(1)[0]))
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
        return (self._ever_legal | ~self._ever_legal.any(axis=1, keepdims=True)).ravel()

    def table(self, q: Floats, visits: Ints) -> tuple[ValueTable, Ints]:
        space, visited = self.space, self._visited(visits)
        pairs = np.flatnonzero(self.playable())
        legal = dataclasses.replace(
            space,
            pair_offsets=frozen(offsets_of(np.bincount(space.pair_state[pairs]))),
            pair_action=frozen(space.pair_action[pairs]),
        )
        # Where episodes only ever ended, nothing more is earned.
        final = np.frombuffer(self._ended_in, bool) & ~visited
        values = self.objective.sign * np.where(final[space.pair_state], 0, q)[pairs] + 0.0
        starts = self._starts if self._starts.any() else np.ones(len(self._starts))
        scope = Scope(legal, self.objective, starts / starts.sum(), environment.env_name(self._env))
        return ValueTable.greedy(scope, values, visited | final), pairs

    def play(self, table: ValueTable, episodes: int) -> Floats:
        return self._trials.some(self._acting(table), episodes)

    def tried_out(self, run: Run) -> Run:
        """Add the returns of greedy play to a finished run."""
        if run.interrupted:
            return run
        returns = self._trials.final(self._acting(run.table), run.steps)
        note = "; ".join(filter(None, [run.note, self._trials.note])) or None
        return dataclasses.replace(run, greedy_returns=returns, note=note)

    def _acting(self, table: ValueTable) -> Act:
        played = table.chosen_action.tolist()

        def act(observation: Any, legal: Flags | None) -> Any:
            action = played[state := self._position(observation)]
            if legal is not None and not legal[action]:
                options = np.flatnonzero(legal)
                action = options[np.argmax(self.objective.sign * table.Q[state, options])]
            return self._moves[action]

        return act

    def _serve(self, mailbox: Any, seed: int | None) -> Generator[None, int]:
        """Answer the loop's calls. As a generator, it catches even a Ctrl-C between two of them."""
        env, moves, sign = self._env, self._moves, self.objective.sign
        action_of, find = self.space.pair_action.data, self.space.states.find
        masks, legal = environment.Masks(env), self._legal.reshape(self._ever_legal.shape)
        try:
            while True:
                pair = yield
                if pair == NO_PAIR:
                    observation, info = env.reset(seed=seed)
                    seed, reward, terminated, truncated = None, 0.0, False, False
                else:
                    observation, paid, terminated, truncated, info = env.step(
                        moves[action_of[pair]]
                    )
                    reward = sign * environment.checked_reward(paid)
                state = find(observation)
                if terminated:
                    state = self._end_in(state)
                elif state is None:
                    state = self._position(observation)
                elif (mask := masks.now(info, truncated)) is not None:
                    legal[state] = mask
                    self._ever_legal[state] |= mask
                if pair == NO_PAIR:
                    self._starts[state] += 1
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

    def _end_in(self, state: int | None) -> int:
        # The last observation is never acted on, and some environments let it leave the space.
        if state is not None:
            self._ended_in[state] = True
        return state or 0

    def _position(self, observation: Any) -> int:
        state = self.space.states.find(observation)
        if state is None:
            raise BellmapError(
                f"the observation {observation!r} is outside {self._env.observation_space}"
            )
        return state
