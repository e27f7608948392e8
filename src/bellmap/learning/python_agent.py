"""A plain Python agent as a learner, so that it can be trained and compared like the others."""

import contextlib
import copy
import inspect
import random
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bellmap._util.arrays import Floats, as_floats
from bellmap._util.errors import BellmapError
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.learner import Job, Setting
from bellmap.learning.streams import Stream
from bellmap.learning.tabular import TabularLearner
from bellmap.model.labels import Label, Labels
from bellmap.results.run import Run

if TYPE_CHECKING:
    from bellmap.learning.rules.learner_state import LearnerState


_OFFERED = "actions", "gamma", "seed", "n_states", "n_actions"
_STEP = (
    "s|state|obs|observation",
    "a|act|action",
    "r|rew|reward",
    r"(next|new)_?(s|state|obs\w*)|(s|state|obs)_?(2|next|prime|new|p)|ns|s_",
    r"d|done|term(inated|inal)?|is_\w+",
)


def is_agent(given: object) -> bool:
    """Whether `given` has `act` and `learn`, or is a function that may return such an object."""
    has_methods = all(callable(getattr(given, name, None)) for name in ("act", "learn"))
    return has_methods or (
        callable(given) and not isinstance(given, type) and not hasattr(given, "scheme")
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class AgentLearner(TabularLearner):
    """Trains a copy of `agent`, or a new one if it is a class or a function."""

    agent: Any

    serves = "discounted", "total", "average"
    lacks = "alpha", "epsilon", "exploration", "temperature", "bonus", "initial_value", "agent"
    continues = False
    defaults = Defaults(epsilon=0, exploring_share=0, effort=0.125, fades_discount=False)

    def __post_init__(self) -> None:
        named = getattr(self.agent, "func", self.agent)
        self._keep("name", getattr(named, "__name__", type(named).__name__).strip("<>"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AgentLearner) and self.agent is other.agent

    @property
    def settings(self) -> dict[str, Setting]:
        """The numbers that the agent holds, or that it is made with, which tell it from others."""
        if _is_maker(self.agent):
            parameters = inspect.signature(self.agent).parameters.values()
            return _numbers_in(
                {each.name: each.default for each in parameters if each.name not in _OFFERED}
            )
        return _numbers_in(getattr(self.agent, "__dict__", {}))

    def replace(self, **changes: Any) -> "AgentLearner":
        for name in changes.keys() - self.settings.keys():
            raise BellmapError(f"{self.name} has no setting {name}")
        if not changes:
            return self
        if _is_maker(self.agent):
            return AgentLearner(agent=partial(self.agent, **changes))
        vars(agent := copy.deepcopy(self.agent)).update(changes)
        return AgentLearner(agent=agent)

    def train(self, job: Job) -> Run:
        with _global_generators_seeded(job.seed):
            return super().train(job)

    def algorithm(self, setup: Setup) -> Algorithm:
        from bellmap.learning.engine import relay
        from bellmap.learning.engine.callback import Callback

        driver = _Driver(self._made(setup), setup)
        callback = Callback(driver.answer)
        scheme = Scheme(relay.choose, memory=callback.channel)
        return Algorithm(
            relay.update,
            scheme=scheme,
            conclude=driver.conclude,
            check=callback.check,
            used=_numbers_in(getattr(driver.agent, "__dict__", {})),
        )

    def _made(self, setup: Setup) -> Any:
        seed = Stream.OWN_DRAWS.seeds(setup.seed)[0]
        if _is_maker(self.agent):
            offered = {"actions": list(setup.actions), "gamma": setup.objective.gamma, "seed": seed}
            offered |= {"n_states": setup.n_states, "n_actions": len(setup.actions)}
            wanted = inspect.signature(self.agent).parameters.keys() - getattr(
                self.agent, "keywords", {}
            )
            agent = self.agent(**{name: offered[name] for name in offered.keys() & wanted})
        else:
            agent = copy.deepcopy(self.agent)
        if not all(callable(getattr(agent, name, None)) for name in ("act", "learn")):
            raise BellmapError(f"an agent needs the methods act and learn, which {agent!r} lacks")
        if not (hasattr(agent, "greedy") or hasattr(agent, "Q") or hasattr(agent, "q")):
            raise BellmapError(
                f"{self.name} needs a table Q, or a method greedy(state), to be graded"
            )
        try:
            inspect.signature(agent.learn).bind(*range(5))
        except TypeError:
            raise BellmapError(
                f"{self.name}.learn must take (state, action, reward, next_state, terminated)"
            ) from None
        gamma = getattr(agent, "gamma", setup.objective.gamma)
        if gamma != setup.objective.gamma:
            raise BellmapError(
                f"{self.name} has gamma {gamma}, but it would be graded at {setup.objective.gamma}"
            )
        _reseed(agent, seed)
        return agent


class _Driver:
    """Answers the loop's calls in the agent's own labels."""

    def __init__(self, agent: Any, setup: Setup) -> None:
        self.agent, self._setup = agent, setup
        self._label, self._order = (
            cache(setup.label_of),
            Labels(getattr(agent, "actions", setup.actions)),
        )
        self._actions = cache(lambda state: Labels(setup.actions_of(state)))
        self._places = _places_of(list(inspect.signature(agent.learn).parameters)[:5])
        self._takes_actions = "actions" in inspect.signature(agent.act).parameters
        # An array can be indexed only by position.
        if isinstance(self._table, np.ndarray) and self._table.ndim == 2:
            self._label = cache(int)
        if not hasattr(agent, "actions") and (
            hasattr(agent, "n_actions") or isinstance(self._table, np.ndarray)
        ):
            self._order = Labels(range(len(setup.actions)))
            self._actions = cache(
                lambda state: Labels(map(setup.actions.index, setup.actions_of(state)))
            )

    @property
    def _table(self) -> Any:
        return getattr(self.agent, "Q", getattr(self.agent, "q", None))

    def answer(self, question: int, mailbox: Any) -> int:
        if question >= 0:
            return self._act(question)
        _, state, pair, reward, next_state, terminated, *_ = mailbox.tolist()
        action = self._actions(int(state))[int(pair) - self._setup.offsets[int(state)]]
        step = (
            self._label(int(state)),
            action,
            reward,
            self._label(int(next_state)),
            bool(terminated),
        )
        self.agent.learn(*map(step.__getitem__, self._places))
        return 0

    def _act(self, state: int) -> int:
        actions, first, legal = (
            self._actions(state),
            int(self._setup.offsets[state]),
            self._setup.legal,
        )
        offered = [each for at, each in enumerate(actions) if legal is None or legal[first + at]]
        more = {"actions": offered} if self._takes_actions else {}
        chosen = self.agent.act(self._label(state), **more)
        if (at := actions.find(chosen)) is None and isinstance(chosen, tuple) and len(chosen) == 2:
            at = actions.find(chosen[0])
        if at is None or not (legal is None or legal[first + at]):
            raise BellmapError(
                f"the agent plays {chosen!r} in state {self._label(state)!r}, which has only "
                f"{offered}; give act a parameter called actions to be told them"
            )
        return first + at

    def conclude(self, learner: "LearnerState") -> Floats | None:
        """Copy the agent's Q-values, and ask for its greedy actions; live, in the states it met."""
        offsets, greedy = self._setup.offsets, getattr(self.agent, "greedy", None)
        table = self._table
        preferences = None if greedy is None else np.zeros(len(learner.q))
        played = np.searchsorted(offsets, np.flatnonzero(learner.visits), "right") - 1
        every = filter(self._actions, range(self._setup.n_states))
        for state in every if self._setup.is_model else np.unique(played).tolist():
            label, actions, first = self._label(state), self._actions(state), offsets[state]
            if table is not None:
                learner.q[first : first + len(actions)] = self._row(table, label, actions)
            if greedy and preferences is not None:
                # An agent may know nothing of a state that it never met.
                with contextlib.suppress(
                    *[LookupError] * (not learner.visits[first : first + len(actions)].any())
                ):
                    preferences[first + actions.locate(greedy(label), "action")] = 1
        return preferences

    def _row(self, table: Any, state: Label, actions: Labels) -> Floats:
        if isinstance(table, Mapping) and state not in table:
            return as_floats("Q", [table.get((state, action), 0.0) for action in actions])
        row = table[state]
        if isinstance(row, Mapping):
            return as_floats("Q", [row.get(action, 0.0) for action in actions])
        return as_floats("Q", [row[self._order.locate(action, "action")] for action in actions])


def _places_of(names: list[str]) -> list[int]:
    """Return which part of a step each parameter of `learn` takes: by name, or else in order."""
    named = [
        next((at for at, usual in enumerate(_STEP) if re.fullmatch(usual, name, re.I)), None)
        for name in [*names, *[""] * 5][:5]
    ]
    known = [each for each in named if each is not None]
    if len(set(known)) < len(known):
        return list(range(5))
    others = iter(sorted({*range(5)} - {*known}))
    return [next(others) if each is None else each for each in named]


def _is_maker(given: object) -> bool:
    return isinstance(given, type) or not hasattr(given, "act")


def _numbers_in(attributes: Mapping[str, Any]) -> dict[str, Setting]:
    public = (item for item in attributes.items() if item[0] != "gamma" and item[0][:1] != "_")
    return {name: value for name, value in public if isinstance(value, int | float)}


def _reseed(agent: object, seed: int) -> None:
    """Give the agent's own generators this run's seed, or every run would draw the same."""
    for offset, (name, held) in enumerate(list(getattr(agent, "__dict__", {}).items())):
        if isinstance(held, np.random.Generator):
            setattr(agent, name, np.random.default_rng([seed, offset]))
        elif isinstance(held, np.random.RandomState | random.Random):
            held.seed((seed + offset) % 2**32)


@contextlib.contextmanager
def _global_generators_seeded(seed: int) -> Iterator[None]:
    """Tutorials draw from `random` and `numpy.random`, whose states are put back afterwards."""
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    _, for_python, for_numpy = Stream.OWN_DRAWS.seeds(seed, 3)
    random.seed(for_python)
    np.random.seed(for_numpy)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002
