"""Makes a model in continuous time from the rates of its events.

The first of several events whose rates sum to q comes after 1 / q on average, and it is event i
with the chance rate(i) / q (Puterman, section 11.5). So each pair becomes a step of that length.
"""

import dataclasses
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Unpack

import numpy as np

from bellmap._util.arrays import Floats, as_floats
from bellmap._util.errors import PROBABILITY_ROUNDING, ModelError, list_problems, require_function
from bellmap._util.spelling import in_prose
from bellmap.model.aim import NegativeCosts
from bellmap.model.faults import outcome_fault
from bellmap.model.labels import Label
from bellmap.model.mdp import MDP
from bellmap.model.objective import Objective, ObjectiveOptions
from bellmap.model.outcomes import Pairs
from bellmap.model.payments import Payments
from bellmap.model.start import Start, States
from bellmap.model.timing import Timing
from bellmap.model.weights import Reward
from bellmap.sources.named_rewards import RewardName, named_rewards, payments_of
from bellmap.sources.search import Actions, Search, for_each_pair

Events = Callable[[Label, Label], Iterable[Iterable[Any]] | None]
NamedAmounts = Mapping[RewardName, Floats]


def from_rates(
    start: Start,
    actions: Actions,
    events: Events,
    *,
    reward_rate: Callable[[Label, Label], Any] | None = None,
    terminal: Callable[[Label], bool] | States = None,
    reward: Reward | None = None,
    negative_costs: NegativeCosts = None,
    max_states: int = 200_000,
    name: str = "rates",
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make a model in continuous time, of the states that can be reached from `start`.

    An action is chosen at the start and after each event, and holds until the next event. Gamma,
    gains, totals under average reward and shares are all per unit of time, as the rates are.

    Args:
        start: A state, a list of equally likely states, or a mapping to probabilities.
        actions: A function from a state to its actions, or one list for every state.
        events: A function from a state and an action to what can happen: `(rate, next_state)` or
            `(rate, next_state, reward)` for each event. The reward is paid when the event happens,
            and may be several, by name. With no events, the state stays as it is for ever.
        reward_rate: A function from a state and an action to what is paid for each unit of time.
            That too may be several, by name.
        terminal: The states in which nothing more happens, or a function that tells them.
        reward: Which sum of named rewards to optimise, as "revenue - cost".
        negative_costs: If a named cost is mostly negative: whether that is "spent" or "earned".
        max_states: The search gives up past this many states, or 50 times as many events.
        name: What to call the model.
        **objective: Either `gamma` (the discount factor for one unit of time) or `average=True`;
            and `minimize=True` for costs.

    Returns:
        The model.

    Raises:
        BellmapError: If the objective is missing or has a horizon, the search passes its limits,
            an event is malformed, or a rate is negative.

    Example:
        A machine earns 10 an hour, fails once in 4 hours, and takes 1 hour to mend.

        >>> import bellmap as bm
        >>> def events(state, action):
        ...     yield (1 / 4, "down") if state == "up" else (1, "up")
        >>> def earnings(state, action):
        ...     return 10 if state == "up" else 0
        >>> machine = bm.from_rates("up", ["run"], events, reward_rate=earnings, average=True)
        >>> round(bm.solve(machine).start_value, 6)
        8.0
    """
    # A faulty objective is refused before any work is done.
    Objective.of(**objective).in_time()
    require_function("events", events, ["state", "action"])
    if reward_rate is not None:
        require_function("reward_rate", reward_rate, ["state", "action"])
    search = Search(start, actions, _as_outcomes(events), terminal, max_states)
    search.run()
    pairs, event_rewards = search.collector.unpaid_pairs()
    reward_rates: NamedAmounts = {}
    if reward_rate is not None:
        reward_rates = _reward_rates(pairs, reward_rate)
    pairs = steps_of_events(pairs, event_rewards, reward_rates, reward)
    return search.model(pairs, objective, negative_costs, name)


def _as_outcomes(events: Events) -> Callable[[Label, Label], list[Any]]:
    """Return a function that lists a pair's events as outcomes, with rates for probabilities."""

    def outcomes(state: Label, action: Label) -> list[Any]:
        entries = []
        for event in events(state, action) or ():
            try:
                rate, next_state, *rest = event
                (reward,) = rest or [0]
                is_valid_rate = -PROBABILITY_ROUNDING <= rate < math.inf
                hash(next_state)
            except (TypeError, ValueError):
                raise ModelError(
                    f"state {in_prose(state)} action {in_prose(action)} has the event {event!r}; "
                    "an event is (rate, next state) or (rate, next state, reward), with a "
                    "hashable state such as a tuple"
                ) from None
            # Left for later, a negative rate could lead the search beyond the user's states.
            if not is_valid_rate:
                fault = _rate_fault(rate, next_state)
                raise ModelError(f"state {in_prose(state)} action {in_prose(action)} {fault}")
            entries.append((rate, next_state, reward))
        return entries or [(0, state, 0)]

    return outcomes


def _rate_fault(rate: float, next_state: Label) -> str:
    if rate < 0:
        return f"has the negative rate {rate:g} of moving to {in_prose(next_state)}"
    return f"has the rate {rate:g} of moving to {in_prose(next_state)}; it must be finite"


def _reward_rates(pairs: Pairs, reward_rate: Callable[[Label, Label], Any]) -> NamedAmounts:
    """Return each named reward rate, with an item for each outcome."""
    rates_by_pair = [named_rewards(rate) for rate in for_each_pair(pairs, reward_rate)]
    names = dict.fromkeys(name for rates in rates_by_pair for name in rates)
    amounts = {}
    for name in names:
        per_pair = as_floats("reward_rate", [rates.get(name, 0) for rates in rates_by_pair])
        if per_pair.ndim != 1:
            raise ModelError("reward_rate must return one number, or a mapping from names to them")
        amounts[name] = np.repeat(per_pair, np.diff(pairs.offsets))
    return amounts


def steps_of_events(
    events: Pairs, event_rewards: NamedAmounts, reward_rates: NamedAmounts, reward: Reward | None
) -> Pairs:
    """Turn each pair's events into one step, which lasts until the first of them.

    Args:
        events: The events, with each one's rate as its `probability`. Their payments are ignored.
        event_rewards: By name, what each event pays.
        reward_rates: By name and for each event, what its pair pays for each unit of time.
        reward: Which sum of named rewards to optimise.

    Raises:
        ModelError: If a rate is negative or not finite.
    """
    rate = events.probability.copy()
    faulty_events = np.flatnonzero(~((rate >= 0) & (rate < math.inf)))
    if len(faulty_events) > 0:
        messages = (
            outcome_fault(
                events, event, _rate_fault(rate[event], events.states[events.next_state[event]])
            )
            for event in faulty_events.tolist()
        )
        raise ModelError(list_problems(messages, len(faulty_events)))

    # Where nothing can happen, an event that changes nothing stands in. Any rate would do for it.
    first_events = events.offsets[:-1]
    total_rate = np.add.reduceat(rate, first_events)
    is_still = total_rate == 0
    stand_ins = first_events[is_still]
    total_rate[is_still] = total_rate[~is_still].min(initial=1.0)
    rate[stand_ins] = total_rate[is_still]
    next_state = events.next_state.copy()
    next_state[stand_ins] = events.state[is_still]
    terminated = events.terminated.copy()
    terminated[stand_ins] = False

    total_rate = np.repeat(total_rate, np.diff(events.offsets))
    zeros = np.zeros(len(rate))
    step_rewards = {}
    for name in {**event_rewards, **reward_rates}:
        event_reward = np.where(events.probability > 0, event_rewards.get(name, zeros), 0.0)
        step_rewards[name] = event_reward + reward_rates.get(name, zeros) / total_rate
    payments = payments_of(step_rewards, reward)
    timing = Timing(1 / total_rate, True, _with_weights_of(payments, reward_rates))
    return dataclasses.replace(
        events,
        next_state=next_state,
        probability=rate / total_rate,
        payments=payments,
        terminated=terminated,
        timing=timing,
    )


def _with_weights_of(payments: Payments, reward_rates: NamedAmounts) -> Payments | None:
    """Return the reward rates with the names and the weights of the steps' payments."""
    if not reward_rates:
        return None
    if not payments.parts:
        return Payments(reward_rates[None])
    parts = {name: np.zeros(len(payments.amounts)) for name in payments.parts}
    for name, amounts in reward_rates.items():
        # A bare reward rate of 0 has no part of its own.
        if amounts.any():
            parts["reward" if name is None else str(name)] += amounts
    return Payments.of(parts, payments.weights)
