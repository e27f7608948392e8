"""A live environment whose observations are not numbered, and reach the learner as features.

The loop still needs a number for each state. So the latest observations take turns in a few *rows*
of the features, and to the loop, a state is the number of its row.
"""

from typing import Any

import numpy as np
from gymnasium import spaces

from bellmap._util.arrays import Flags, Floats, Ints, freeze
from bellmap._util.errors import BellmapError
from bellmap.learning import feature_defaults
from bellmap.learning.engine.callback import Callback, CallbackMessage, CallbackRequest
from bellmap.learning.engine.encoders import Encoder, FunctionEncoder, Shape, TileEncoder
from bellmap.learning.engine.task import Task, in_users_sign
from bellmap.learning.envs import ranges
from bellmap.learning.envs.greedy_play import LivePolicy
from bellmap.learning.envs.live_env import LiveEnv
from bellmap.learning.envs.numbering import is_listed
from bellmap.learning.envs.observations import bounds_of
from bellmap.learning.features import FeatureSet, Tiles, gets_tiles
from bellmap.learning.learner import Job
from bellmap.learning.settings import TabularSettings
from bellmap.learning.tilings import check_dimensions, lay_out
from bellmap.model.labels import Label, Labels
from bellmap.model.mdp import MDP
from bellmap.model.space import Space
from bellmap.results.features import TileFeatures, point_of
from bellmap.results.linear import LinearFunction, LinearRun
from bellmap.results.scope import Scope

# A rule that learns from one step reads two states: where the step began, and where it ended.
_ROWS_FOR_ONE_STEP = 2
# To show where play goes, one observation in so many is kept, up to a number of the latest.
_STEPS_PER_KEPT_POINT = 17
_MAX_KEPT_POINTS = 4000
# The value of the start is the mean over the first observations of this many episodes.
_MAX_KEPT_STARTS = 200
# Every step is compared with this, and Python is slow to look up a member of an enum.
_RESET = CallbackRequest.RESET.value


def continuous_features(learner: TabularSettings, job: Job) -> FeatureSet | None:
    """Return the features for a job's environment, or None if its states are to be numbered."""
    assert not isinstance(job.source, MDP)
    feature_set = learner.feature_set
    if feature_set is None:
        is_continuous = gets_tiles(job.source, job.bins, job.state, job.start_from)
        return Tiles() if learner.takes_features and is_continuous else None
    if job.state is not None:
        raise BellmapError("give features or state, not both; the features can leave things out")
    if job.bins is not None or is_listed(job.source.observation_space):
        return None
    return feature_set


class ContinuousTask(Task):
    """Every row has a pair for every action, and its observation's mask says which are legal.

    Attributes:
        live: The environment.
        encoder: What makes features of its observations.
        earlier: The run that this one continues, if any.
        starts: The first observations of some episodes.
        is_greedy_with_tiles: Whether the learner has tiles, and picks the actions with the best Q.
    """

    counts_visits = False

    def __init__(self, job: Job, learner: TabularSettings, feature_set: FeatureSet) -> None:
        assert not isinstance(job.source, MDP)
        space = job.source.observation_space
        n_dims = len(bounds_of(space))
        if isinstance(feature_set, Tiles):
            check_dimensions(n_dims)
        self.live = LiveEnv(job.source, job, None, feature_defaults.EPISODE_LIMIT)
        self.objective = job.objective
        self.actions = self.live.actions
        self.episode_limit = self.live.episode_limit
        self.default_steps = feature_defaults.STEPS

        n_actions = len(self.actions)
        n_rows = self.episode_limit + 1 if learner.remembers_episode else _ROWS_FOR_ONE_STEP
        shape = Shape(n_rows, n_actions, n_columns=1 if learner.values_states else n_actions)
        is_greedy = n_actions > 1 and not learner.has_actor and not learner.values_states
        self.is_greedy_with_tiles = is_greedy and isinstance(feature_set, Tiles)
        self.earlier = _earlier_run(job.start_from, feature_set, n_dims, shape.n_columns)
        n_steps = min(ranges.SAMPLE_STEPS, job.steps or ranges.SAMPLE_STEPS)
        self._random_points = ranges.sample_points(self.live, job.seed, n_steps)
        self.encoder = self._encoder_of(feature_set, shape)
        self.approximation = self.encoder.approximation

        self.offsets = np.arange(0, (n_rows + 1) * n_actions, n_actions, dtype=np.int32)
        self._masks = np.ones((n_rows, n_actions), bool)
        self._is_masked = [False] * n_rows
        self.legal = self._masks.ravel()  # The loop reads the masks through this view.
        self._n_rows = n_rows
        self._n_actions = n_actions
        self._n_observations = 0
        self._kept_points = np.zeros((_MAX_KEPT_POINTS, n_dims))
        self.starts: list[Floats] = []
        # Most observations are already a row of numbers, and need not be flattened.
        self._is_flat = isinstance(space, spaces.Box) and len(space.shape) == 1
        self._callback = Callback(self._reset_or_step)
        self.world_functions = self.encoder.world_functions
        self.world = self.encoder.world(self._callback.channel)

    def _encoder_of(self, feature_set: FeatureSet, shape: Shape) -> Encoder:
        """Return the encoder. A run that continues another keeps that one's tiles."""
        if not isinstance(feature_set, Tiles):
            return FunctionEncoder(feature_set, self._random_points, shape)
        defaults = feature_defaults.UpdateDefaults()
        if self.is_greedy_with_tiles:
            defaults = feature_defaults.GREEDY_TILES
        if self.earlier is not None and isinstance(self.earlier.features, TileFeatures):
            encoder = TileEncoder(feature_set, self.earlier.features.tilings, shape, defaults)
            encoder.expect(self.earlier.features.keys)
            return encoder
        low, high = ranges.ranges_of(self.live.env.observation_space, self._random_points)
        return TileEncoder(feature_set, lay_out(feature_set, low, high), shape, defaults)

    def scope(self) -> tuple[Scope, Ints]:
        """Return the rows as states, which mean nothing to a user."""
        pairs = np.arange(self.offsets[-1])
        space = Space(
            states=Labels(range(self._n_rows)),
            actions=self.actions,
            pair_offsets=self.offsets,
            pair_action=pairs % self._n_actions,
        )
        start = np.full(self._n_rows, 1 / self._n_rows)
        return Scope(space, self.objective, start, self.live.name), pairs

    def label_of(self, state: int) -> Label:
        return state

    def actions_of(self, state: int) -> list[Label]:
        return list(self.actions)

    def raise_failure(self) -> None:
        self._callback.raise_failure()
        if not np.isfinite(self.encoder.point).all():
            raise ranges.unusable_observation(self.encoder.point, self.live.env.observation_space)

    @property
    def recent_points(self) -> Floats:
        """Some of the latest observations, or those of random play if training has made few."""
        n_kept = self._n_observations // _STEPS_PER_KEPT_POINT
        if n_kept < _STEPS_PER_KEPT_POINT:
            return self._random_points
        return self._kept_points[:n_kept]

    def learned_function(self, actor_weights: Floats | None) -> LinearFunction:
        """Return a copy of what has been learned, in the user's sign."""
        approximation = self.encoder.approximation
        features, numbers = self.encoder.learned_features()
        weights = approximation.by_feature(approximation.weights)[numbers]
        if actor_weights is not None:
            actor_weights = freeze(approximation.by_feature(actor_weights)[numbers])
        return LinearFunction(
            features, freeze(in_users_sign(weights, self.objective)), actor_weights
        )

    def greedy_policy(self, actor_weights: Floats | None) -> LivePolicy:
        """Return the function that plays the actor's likeliest action, or else the best one."""
        approximation = self.encoder.approximation
        weights = approximation.weights if actor_weights is None else actor_weights
        preferences_of = self.encoder.multiplier(approximation.by_feature(weights))
        moves = self.live.moves
        is_flat = self._is_flat

        def act(observation: Any, legal: Flags | None) -> Any:
            preferences = preferences_of(observation if is_flat else point_of(observation))
            if legal is not None:
                preferences = np.where(legal, preferences, -np.inf)
            return moves[preferences.argmax()]

        return act

    def _reset_or_step(self, request: int, message: CallbackMessage) -> int:
        """Handle a `CallbackRequest` of the loop, and return the row of the new observation."""
        if request == _RESET:
            observation, mask = self.live.reset()
            message.terminated = False
            message.truncated = False
            if len(self.starts) < _MAX_KEPT_STARTS:
                self.starts.append(point_of(observation).copy())
        else:
            action = message.pair % self._n_actions
            observation, mask, reward, terminated, truncated = self.live.step(action)
            message.reward = reward
            # Only a reset can follow either ending, so most steps need not write them.
            if truncated:
                message.truncated = True
            if terminated:
                message.terminated = True
                # Nothing bootstraps from the last observation, so any row will do.
                return 0

        encoder = self.encoder
        try:
            encoder.point[...] = observation if self._is_flat else point_of(observation)
        except (TypeError, ValueError):
            space = self.live.env.observation_space
            raise ranges.unusable_observation(observation, space) from None
        count = self._n_observations + 1
        self._n_observations = count
        if count % _STEPS_PER_KEPT_POINT == 0:
            position = (count // _STEPS_PER_KEPT_POINT - 1) % _MAX_KEPT_POINTS
            self._kept_points[position] = encoder.point
        row = count % self._n_rows
        if encoder.encode_in_python is not None:
            encoder.encode_in_python(row)
        if mask is not None:
            self._masks[row] = mask
            self._is_masked[row] = True
        elif self._is_masked[row]:
            self._masks[row] = True
            self._is_masked[row] = False
        return row


def _earlier_run(
    start_from: object, feature_set: FeatureSet, n_dims: int, n_columns: int
) -> LinearRun | None:
    """Return `start_from`, refusing anything but a run with such features on such observations."""
    if start_from is None:
        return None
    if not isinstance(start_from, LinearRun):
        raise BellmapError("with continuous observations, features go on only from a run with them")
    assert start_from.weights is not None
    had_tiles = isinstance(start_from.features, TileFeatures)
    # The earlier tiles are kept, so a request for others could not be met.
    asks_for_other_tiles = (
        had_tiles and feature_set != Tiles() and str(feature_set) != start_from.settings["features"]
    )
    is_alike = (
        had_tiles == isinstance(feature_set, Tiles)
        and not asks_for_other_tiles
        and start_from.extent.shape[1] == n_dims
        and start_from.weights.shape[1] == n_columns
    )
    if not is_alike:
        raise BellmapError(
            "start_from has other features, observations or actions; "
            "give the same features and environment as before"
        )
    return start_from
