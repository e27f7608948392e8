"""Deciding whether a source is learned from its model or live."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from bellmap._util.errors import BellmapError, NoModelError
from bellmap._util.user_modules import object_named
from bellmap.catalog.load import environment, kind_of, load
from bellmap.model.mdp import MDP
from bellmap.model.objective import DEFAULT_GAMMA, Objective

if TYPE_CHECKING:
    from bellmap.sources.gym.environment import Env


@dataclass(frozen=True)
class TrainingSource:
    """What a learner steps through, and the model to grade it by, if there is one."""

    objective: Objective
    source: "MDP | Env"
    model: MDP | None
    """What to grade against."""
    why_live: str | None = None
    state: Callable[[Any], Any] | None = None
    remake: "Callable[..., Env] | None" = None

    @property
    def options(self) -> dict[str, Any]:
        """The objective, as `learn` and `compare` take it."""
        aim = {"average": True} if self.objective.average else {"gamma": self.objective.gamma}
        return {**aim, "minimize": self.objective.minimize, "state": self.state}

    def to_draw(self) -> "MDP | Env":
        """Return the model, or else the environment made again so that it gives pictures."""
        if self.model or not self.remake:
            return self.model or self.source
        return self.remake(render_mode="rgb_array")

    @classmethod
    def of(cls, source: str, options: Mapping[str, Any], live: bool = False) -> "TrainingSource":
        """Take the model if it can be trusted, and otherwise, or if `live`, the environment."""
        options, state = dict(options), None
        kind = kind_of(source, [*options, *["env_args"] * live])
        if "state" in options and "explore" not in options and kind == "Gymnasium id":
            live, state = True, object_named(",".join(options.pop("state")))
        if live and kind != "Gymnasium id":
            raise BellmapError(f"only a Gymnasium id can be learned live, and {source} is not one")
        model, why_live = None, "learned live, by stepping the environment"
        try:
            model = load(source, **options)
        except NoModelError as error:
            why_live = f"learned live, since {error}"
        if model and not live:
            return cls(model.objective, model, model)
        for name in {"horizon", "start"}.intersection(options):
            raise BellmapError(f"{source} is learned live, where {name} cannot be set")
        aim = {name: options[name] for name in ("gamma", "average", "minimize") if name in options}
        make = partial(environment, source, options.get("env_args"))
        return cls(Objective.of(DEFAULT_GAMMA, **aim), make(), model, why_live, state, make)
