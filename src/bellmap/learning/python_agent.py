"""A plain Python agent as a learner, so that it can be trained and compared like the others.

This module makes a fresh, seeded agent for each run, and checks it. The run itself is the usual
compiled loop, whose scheme and rule (`engine/relay.py`) call the agent's `act` and `learn` through
`engine/agent_adapter.py`.
"""

import contextlib
import copy
import inspect
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bellmap._util.errors import BellmapError
from bellmap.learning.algorithm import Algorithm, Scheme, Setup
from bellmap.learning.defaults import Defaults
from bellmap.learning.learner import Job, Setting
from bellmap.learning.streams import Stream
from bellmap.learning.tabular import TabularLearner
from bellmap.results.run import Run

# A factory is a class or a function that makes an agent. It is given any of these that it takes.
_FACTORY_ARGUMENTS = ("actions", "gamma", "seed", "n_states", "n_actions")
# `numpy.random.RandomState` takes seeds below this.
_SEED_LIMIT = 2**32


def is_agent(candidate: object) -> bool:
    """Whether `candidate` has `act` and `learn`, or is a function that may return such a thing."""
    if _has_agent_methods(candidate):
        return True
    is_exploration = hasattr(candidate, "scheme")
    return callable(candidate) and not isinstance(candidate, type) and not is_exploration


@dataclass(frozen=True, kw_only=True, eq=False)
class AgentLearner(TabularLearner):
    """Trains a copy of `agent`, or a new one if it is a class or a function."""

    agent: Any

    serves = "discounted", "total", "average"
    lacks = "alpha", "epsilon", "exploration", "temperature", "bonus", "initial_value", "agent"
    continues = False
    # The agent explores by itself. Its steps run at Python's speed, so it gets fewer.
    defaults = Defaults(epsilon=0, exploring_share=0, effort=0.125, fades_discount=False)

    def __post_init__(self) -> None:
        unwrapped = getattr(self.agent, "func", self.agent)  # A `partial` has no name itself.
        name = getattr(unwrapped, "__name__", type(unwrapped).__name__)
        self._set_attribute("name", name.strip("<>"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AgentLearner) and self.agent is other.agent

    @property
    def settings(self) -> dict[str, Setting]:
        """The numbers that the agent holds, or that it is made with, which tell it from others."""
        if not _is_factory(self.agent):
            return _numeric_settings(_attributes_of(self.agent))
        defaults = {}
        for name, parameter in inspect.signature(self.agent).parameters.items():
            if name not in _FACTORY_ARGUMENTS:
                defaults[name] = parameter.default
        return _numeric_settings(defaults)

    def replace(self, **changes: Any) -> "AgentLearner":
        """Return a learner whose agent has other numbers, or is made with other arguments."""
        settings = self.settings
        for name in changes:
            if name not in settings:
                raise BellmapError(f"{self.name} has no setting {name}")
        if not changes:
            return self
        if _is_factory(self.agent):
            return AgentLearner(agent=partial(self.agent, **changes))
        agent = copy.deepcopy(self.agent)
        vars(agent).update(changes)
        return AgentLearner(agent=agent)

    def train(self, job: Job) -> Run:
        with _global_generators_seeded(job.seed):
            return super().train(job)

    def algorithm(self, setup: Setup) -> Algorithm:
        """Return the rule and the scheme that call a fresh agent."""
        # These load Numba.
        from bellmap.learning.engine import relay
        from bellmap.learning.engine.agent_adapter import AgentAdapter
        from bellmap.learning.engine.callback import Callback

        seed = Stream.OWN_DRAWS.seeds(setup.seed)[0]
        agent = self._new_agent(setup, seed)
        self._check_agent(agent, setup.objective.gamma)
        _reseed(agent, seed)
        adapter = AgentAdapter(agent, setup)
        callback = Callback(adapter.act_or_learn)
        return Algorithm(
            relay.update,
            scheme=Scheme(relay.choose, memory=callback.channel),
            refresh_q=adapter.refresh_q,
            raise_failure=callback.raise_failure,
            reported_settings=_numeric_settings(_attributes_of(agent)),
        )

    def _new_agent(self, setup: Setup, seed: int) -> Any:
        """Return a copy of the agent, or call its factory with the arguments that it asks for."""
        if not _is_factory(self.agent):
            return copy.deepcopy(self.agent)
        available = {
            "actions": list(setup.actions),
            "gamma": setup.objective.gamma,
            "seed": seed,
            "n_states": setup.n_states,
            "n_actions": len(setup.actions),
        }
        parameters = inspect.signature(self.agent).parameters
        bound_by_partial = getattr(self.agent, "keywords", {})
        arguments = {}
        for name in _FACTORY_ARGUMENTS:
            if name in parameters and name not in bound_by_partial:
                arguments[name] = available[name]
        return self.agent(**arguments)

    def _check_agent(self, agent: Any, gamma: float) -> None:
        """Refuse an agent that could not be trained, or could not be graded at `gamma`."""
        if not _has_agent_methods(agent):
            raise BellmapError(f"an agent needs the methods act and learn, which {agent!r} lacks")
        if not (hasattr(agent, "greedy") or hasattr(agent, "Q") or hasattr(agent, "q")):
            raise BellmapError(
                f"{self.name} needs a table Q, or a method greedy(state), to be graded"
            )
        try:
            inspect.signature(agent.learn).bind("s", "a", "r", "next s", "terminated")
        except TypeError:
            raise BellmapError(
                f"{self.name}.learn must take (state, action, reward, next_state, terminated)"
            ) from None
        agents_gamma = getattr(agent, "gamma", gamma)
        if agents_gamma != gamma:
            raise BellmapError(
                f"{self.name} has gamma {agents_gamma}, but it would be graded at {gamma}"
            )


def _has_agent_methods(candidate: object) -> bool:
    return all(callable(getattr(candidate, name, None)) for name in ("act", "learn"))


def _is_factory(agent: object) -> bool:
    """Whether this is a class or a function that makes an agent, and not an agent itself."""
    return isinstance(agent, type) or not hasattr(agent, "act")


def _attributes_of(agent: object) -> Mapping[str, Any]:
    return getattr(agent, "__dict__", {})


def _numeric_settings(attributes: Mapping[str, Any]) -> dict[str, Setting]:
    """Return the public numbers, except gamma, which belongs to the objective."""
    settings: dict[str, Setting] = {}
    for name, value in attributes.items():
        if isinstance(value, int | float) and name != "gamma" and not name.startswith("_"):
            settings[name] = value
    return settings


def _reseed(agent: object, seed: int) -> None:
    """Give the agent's own generators this run's seed, or every run would draw the same."""
    attributes = list(_attributes_of(agent).items())
    for position, (name, value) in enumerate(attributes):
        if isinstance(value, np.random.Generator):
            setattr(agent, name, np.random.default_rng([seed, position]))
        elif isinstance(value, np.random.RandomState | random.Random):
            value.seed((seed + position) % _SEED_LIMIT)


@contextlib.contextmanager
def _global_generators_seeded(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random`, which many agents draw from, and restore them after."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    # The first of these seeds is the agent's own.
    _, python_seed, numpy_seed = Stream.OWN_DRAWS.seeds(seed, 3)
    random.seed(python_seed)
    np.random.seed(numpy_seed)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
