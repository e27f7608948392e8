"""Deciding whether a source is learned from its model or live."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bellmap._util.errors import BellmapError, NoModelError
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

    @property
    def options(self) -> dict[str, Any]:
        """The objective, as `learn` and `compare` take it."""
        return {"gamma": self.objective.gamma, "minimize": self.objective.minimize}

    @classmethod
    def of(cls, source: str, options: Mapping[str, Any], live: bool = False) -> "TrainingSource":
        """Take the model if it can be trusted, and otherwise, or if `live`, the environment."""
        if live and kind_of(source) != "Gymnasium id":
            raise BellmapError(f"only a Gymnasium id can be learned live, and {source} is not one")
        model, why_live = None, "learned live, by stepping the environment"
        try:
            model = load(source, **options)
        except NoModelError as error:
            why_live = f"learned live, since {error}"
        if model and not live:
            return cls(model.objective, model, model)
        for name in {"horizon", "average", "start"}.intersection(options):
            raise BellmapError(f"{source} is learned live, where {name} cannot be set")
        objective = Objective.of(
            DEFAULT_GAMMA, gamma=options.get("gamma"), minimize=options.get("minimize", False)
        )
        return cls(objective, environment(source, options.get("env_args")), model, why_live)
