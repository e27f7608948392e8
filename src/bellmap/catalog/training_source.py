"""Deciding whether a source is learned from its model or live."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from bellmap._util.errors import BellmapError, NoModelError
from bellmap.catalog.load import environment, kind_of, load, state_function_named
from bellmap.learning.learner import BinsLike, Learner
from bellmap.learning.request import default_learner
from bellmap.model.mdp import MDP
from bellmap.model.objective import DEFAULT_GAMMA, Objective

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env


@dataclass(frozen=True)
class TrainingSource:
    """What a learner steps through, and the model to grade it by, if there is one."""

    objective: Objective
    source: "MDP | Env"
    """The model or the environment that the learner steps through."""
    model: MDP | None
    """The model to grade against. An environment that is learned live may have one too."""
    why_live: str | None = None
    """A note for the user on why the source is learned live, or None if it is not."""
    state: Callable[[Any], Any] | None = None
    """The user's function that makes a state of an observation."""
    remake: "Callable[..., Env] | None" = None
    """A function that makes the environment again, with further keywords for `gymnasium.make`."""

    @property
    def options(self) -> dict[str, Any]:
        """The objective and the state function, as `learn` and `compare` take them."""
        options: dict[str, Any] = {}
        if self.objective.average:
            options["average"] = True
        else:
            options["gamma"] = self.objective.gamma
            options["horizon"] = self.objective.horizon
        options["minimize"] = self.objective.minimize
        options["state"] = self.state
        return options

    def default_learner(self, bins: BinsLike, start_from: Any) -> Learner:
        """Return the learner that `learn` would take for this source, given these arguments."""
        return default_learner(self.source, self.objective.average, bins, self.state, start_from)

    def drawable_source(self) -> "MDP | Env":
        """Return the model, or else the environment made again so that it gives pictures."""
        if self.model is not None:
            return self.model
        if self.remake is None:
            return self.source
        return self.remake(render_mode="rgb_array")

    @classmethod
    def of(cls, source: str, options: Mapping[str, Any], live: bool = False) -> "TrainingSource":
        """Take a source's model if it can be trusted, and otherwise its environment.

        Args:
            source: A name or a path, as for `load`.
            options: The keywords for `load`. A `state` function without `explore` implies `live`.
            live: Whether to step through the environment even if it has a model.
        """
        options = dict(options)
        option_names = list(options)
        if live:
            # An option of environments makes `kind_of` take "file.py:name" for an environment.
            option_names.append("env_args")
        is_environment = kind_of(source, option_names) == "Gymnasium id"
        state = None
        if is_environment and "state" in options and "explore" not in options:
            live = True
            state = state_function_named(options.pop("state"))
        if live and not is_environment:
            raise BellmapError(f"only a Gymnasium id can be learned live, and {source} is not one")

        why_live = "learned live, by stepping the environment"
        try:
            model = load(source, **options)
        except NoModelError as error:
            model = None
            why_live = f"learned live, since {error}"
        if model is not None and not live:
            return cls(objective=model.objective, source=model, model=model)

        objective = _live_objective(source, options)
        make_environment = partial(environment, source, options.get("env_args"))
        return cls(
            objective=objective,
            source=make_environment(),
            model=model,
            why_live=why_live,
            state=state,
            remake=make_environment,
        )


def _live_objective(source: str, options: Mapping[str, Any]) -> Objective:
    """Return the objective for learning live, refusing the options that only a model can follow."""
    if "start" in options:
        raise BellmapError(f"{source} is learned live, where start cannot be set")
    names = ("gamma", "horizon", "average", "minimize")
    keywords = {name: options[name] for name in names if name in options}
    return Objective.of(DEFAULT_GAMMA, **keywords)
