"""Playing episodes of a policy at compiled speed. Importing this module imports Numba."""

from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Floats, Ints
from bellmap._util.jit import compiled
from bellmap._util.progress import Progress
from bellmap._util.sampling import AliasTable, draw
from bellmap.learning.engine.samplers import ModelSampler
from bellmap.model.mdp import MDP
from bellmap.sources.policies.policy import Policy

# Positions in `Episodes.place`.
_EPISODE, _STATE, _KEPT = range(3)
_UNSTARTED, ENDED = -1, -1
_BURST = 1 << 21


class Episodes(NamedTuple):
    """Per episode: what it earned, where it began, and where it was stopped, unless it ended."""

    returns: Floats
    undiscounted_returns: Floats
    lengths: Ints
    first_state: Ints
    last_state: Ints
    place: Ints
    discount: Floats


def played(
    mdp: MDP, policy: Policy, count: int, limit: int, kept: int, seed: int
) -> tuple[Episodes, Ints]:
    """Play `count` episodes of up to `limit` steps; return the outcomes of the first `kept` too."""
    world = ModelSampler.of(mdp, mdp.start, 1.0, np.random.SeedSequence(seed))
    choices, stages, mixed = _choices(mdp, policy)
    place, lengths = np.array([0, _UNSTARTED, 0]), np.zeros(count, np.int64)
    episodes = Episodes(
        returns=np.zeros(count),
        undiscounted_returns=np.zeros(count),
        lengths=lengths,
        first_state=np.zeros(count, np.int64),
        last_state=np.full(count, ENDED),
        place=place,
        discount=np.ones(1),
    )
    outcomes, burst = [np.zeros(0, np.int32)], np.empty(_BURST, np.int32)
    with Progress("Simulating") as progress:
        while place[_EPISODE] < count:
            compiled(_play)(world, choices, stages, mixed, mdp.gamma, limit, kept, episodes, burst)
            outcomes.append(burst[: place[_KEPT]].copy())
            progress.update(
                (place[_EPISODE] + lengths[min(place[_EPISODE], count - 1)] / limit) / count
            )
    return episodes, np.concatenate(outcomes)


def _choices(mdp: MDP, policy: Policy) -> tuple[AliasTable, Ints, Ints]:
    """Return the choice in each state, the plan, and the pairs of the plan's random decisions.

    Those follow the states in the table, and the plan holds minus their place there.
    """
    offsets, weights, pairs = mdp.space.pair_offsets, policy.weights, np.zeros(0, np.int64)
    stages = np.zeros((0, 0), np.int32) if policy.stages is None else policy.stages.astype(np.int32)
    if mixes := policy.mixes:
        pairs, state = mixes.pair.astype(np.int64), mdp.space.pair_state[mixes.pair]
        first = np.flatnonzero(np.diff(mixes.stage * mdp.n_states + state, prepend=-1))
        stages[mixes.stage[first], state[first]] = -mdp.n_states - np.arange(len(first))
        offsets = np.append(offsets, len(weights) + np.append(first[1:], len(pairs))).astype(
            np.int32
        )
        weights = np.append(weights, mixes.weight)
    return AliasTable.of(offsets, weights), stages, pairs


def _play(
    world: ModelSampler,
    choices: AliasTable,
    stages: Ints,
    mixed: Ints,
    gamma: float,
    limit: int,
    kept: int,
    log: Episodes,
    outcomes: Ints,
) -> None:
    """Make as many steps as `outcomes` is long, unless the last episode is over before."""
    episode, state, discount, listed = log.place[_EPISODE], log.place[_STATE], log.discount[0], 0
    for _ in range(len(outcomes)):
        if state == _UNSTARTED:
            state, discount = world.start_states[draw(world.starts, 0, world.stream)], 1.0
            log.first_state[episode] = state
        ended = choices.offsets[state] == choices.offsets[state + 1]
        if not ended:
            if len(stages):
                pair = np.int64(stages[log.lengths[episode], state])
                if pair < 0:
                    pair = mixed[
                        draw(choices, -pair, world.stream) - choices.offsets[stages.shape[1]]
                    ]
            else:
                pair = np.int64(draw(choices, state, world.stream))
            outcome = draw(world.outcomes, pair, world.stream)
            state, ended = np.int64(world.next_state[outcome]), world.terminated[outcome]
            log.returns[episode] += discount * world.reward[outcome]
            log.undiscounted_returns[episode] += world.reward[outcome]
            log.lengths[episode] += 1
            # Arithmetic on a discount that has all but vanished would be very slow.
            discount = discount * gamma if discount > 1e-290 else 0.0
            outcomes[listed] = outcome
            listed += episode < kept
        if ended or log.lengths[episode] == limit:
            log.last_state[episode] = ENDED if ended else state
            episode, state = episode + 1, _UNSTARTED
            if episode == len(log.lengths):
                break
    log.place[_EPISODE], log.place[_STATE], log.place[_KEPT] = episode, state, listed
    log.discount[0] = discount
