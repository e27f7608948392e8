"""A live Gymnasium environment, which the compiled loop calls back for every step."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import BellmapError
from bellmap.learning.defaults import default_episode_limit
from bellmap.learning.engine.callback import Callback, CallbackMessage, CallbackRequest
from bellmap.learning.engine.samplers import LIVE_FUNCTIONS
from bellmap.learning.engine.task import Task
from bellmap.learning.envs.greedy_play import LivePolicy
from bellmap.learning.envs.live_env import LiveEnv
from bellmap.learning.envs.numbering import numbering_of
from bellmap.learning.learner import Job
from bellmap.learning.streams import Stream
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.results.run import Run
from bellmap.results.scope import Scope
from bellmap.results.value_table import ValueTable

# The default budget. It is far below a model's, since a live step takes about a thousand times as
# long. At the speeds in docs/benchmarks.md, a run lasts from 6 seconds to about half a minute.
_DEFAULT_STEPS_PER_PAIR = 200
_MIN_DEFAULT_STEPS = 500_000
_MAX_DEFAULT_STEPS = 2_000_000
# Every step is compared with this, and Python is slow to look up a member of an enum.
_RESET = CallbackRequest.RESET.value


class LiveTask(Task):
    """Every state has a pair for every action, and its latest mask says which are legal."""

    def __init__(self, job: Job) -> None:
        assert not isinstance(job.source, MDP)
        states = numbering_of(job)
        usual_limit = default_episode_limit(states.expected, job.objective)
        self._states = states
        self._seed = job.seed
        self._live = LiveEnv(job.source, job, states, usual_limit)
        self.objective = job.objective
        self.actions = self._live.actions
        self.episode_limit = self._live.episode_limit

        n_actions = len(self.actions)
        self.offsets = np.arange(0, (states.room + 1) * n_actions, n_actions, dtype=np.int32)
        self._masks = np.ones((states.room, n_actions), bool)
        self.legal = self._masks.ravel()  # The loop reads the masks through this view.
        self._has_ended_in = np.zeros(states.room, bool)

        steps = _DEFAULT_STEPS_PER_PAIR * states.expected * n_actions
        self.default_steps = min(max(_MIN_DEFAULT_STEPS, steps), _MAX_DEFAULT_STEPS)
        self._callback = Callback(self._reset_or_step)
        self.world_functions = LIVE_FUNCTIONS
        self.world = self._callback.channel

    @property
    def states_in_use(self) -> int:
        return len(self._states)

    def scope(self) -> tuple[Scope, Ints]:
        return self._live.scope(), np.flatnonzero(self._live.playable())

    def label_of(self, state: int) -> Label:
        return self._states.label_of(state)

    def actions_of(self, state: int) -> list[Label]:
        return list(self.actions)

    def _ending_states(self, scope: MDP | Scope) -> Flags:
        return self._has_ended_in[: len(scope.space.states)]

    def reserve_states(self, states: Iterable[Label]) -> None:
        self._states.expect(states)

    def raise_failure(self) -> None:
        self._callback.raise_failure()

    def greedy_returns(self, table: ValueTable, episodes: int) -> Floats:
        return self._live.greedy_play.some(self._greedy_policy(table), episodes)

    def with_greedy_trial(self, run: Run) -> Run:
        if run.interrupted:
            return run
        greedy_play = self._live.greedy_play
        returns = greedy_play.final(self._greedy_policy(run.table), run.steps)
        notes = [note for note in (run.note, greedy_play.note) if note]
        return dataclasses.replace(run, greedy_returns=returns, note="; ".join(notes) or None)

    def _greedy_policy(self, table: ValueTable) -> LivePolicy:
        """Return the function that plays `table`, given an observation and its action mask."""
        moves = self._live.moves
        chosen_actions = table.chosen_action.tolist()
        generator = Stream.GIVEN_POLICY.generator(self._seed)

        def act(observation: Any, legal: Flags | None) -> Any:
            state = self._states.find(observation)
            if state is None:
                first_legal = 0 if legal is None else int(legal.argmax())
                return moves[first_legal]
            action = chosen_actions[state]
            if table.weights is not None:
                # An actor with features may be best at random, so it is tried as it is.
                pairs = table.space.pairs_of(state)
                action = table.space.pair_action[generator.choice(pairs, p=table.weights[pairs])]
            if legal is not None and not legal[action]:
                options = np.flatnonzero(legal)
                action = options[np.argmax(self.objective.sign * table.Q[state, options])]
            return moves[action]

        return act

    def _reset_or_step(self, request: int, message: CallbackMessage) -> int:
        """Handle a `CallbackRequest` of the loop, and return the state that it leads to."""
        live = self._live
        if request == _RESET:
            observation, mask = live.reset()
            state = live.position(observation)
            live.starts[state] += 1
        else:
            action = message.pair % len(live.moves)
            observation, mask, reward, terminated, truncated = live.step(action)
            state = self._note_ending(observation) if terminated else live.position(observation)
            message.reward = reward
            message.terminated = terminated
            message.truncated = truncated
        if mask is not None:
            self._masks[state] = mask
            live.ever_legal[state] |= mask
        return state

    def _note_ending(self, observation: Any) -> int:
        """Note that an episode has terminated with this observation, and return its state."""
        if self.objective.average:
            raise BellmapError(
                "an episode terminated, but average reward is learned in tasks that never end; "
                "give a gamma instead"
            )
        state = self._states.number(observation)
        if state is None:
            # Some environments let the last observation leave the space. Nothing bootstraps from
            # it, so any state will do.
            return 0
        self._has_ended_in[state] = True
        return state
