"""What "best" means for a model."""

from dataclasses import dataclass
from typing import TypedDict

from bellmap._util.errors import ModelError, require_count, require_number

DEFAULT_GAMMA = 0.99


class ObjectiveOptions(TypedDict, total=False):
    """The keyword arguments by which every source takes an objective."""

    gamma: float | None
    horizon: int | None
    average: bool
    minimize: bool


@dataclass(frozen=True)
class Objective:
    """Discounted, total, finite-horizon or average reward, maximised or minimised."""

    gamma: float
    horizon: int | None = None
    average: bool = False
    minimize: bool = False

    @classmethod
    def of(
        cls,
        default_gamma: float | None = None,
        /,
        *,
        gamma: float | None = None,
        horizon: int | None = None,
        average: bool = False,
        minimize: bool = False,
    ) -> "Objective":
        """Validate a user's choice. A horizon or average reward implies gamma 1."""
        if gamma is None:
            gamma = 1.0 if horizon is not None or average else default_gamma
        if gamma is None:
            raise ModelError(
                "the model needs an objective: give gamma (such as 0.95), a horizon, or average"
            )
        gamma = require_number("gamma", gamma, 0, 1)
        if horizon is not None:
            horizon = require_count("horizon", horizon)
        if average and (horizon is not None or gamma != 1):
            raise ModelError("average reward takes neither a gamma nor a horizon")
        return cls(gamma, horizon, bool(average), bool(minimize))

    def changed(self, options: ObjectiveOptions) -> "Objective":
        """Return this objective with `options` applied, dropping whatever they contradict."""
        kept: ObjectiveOptions = {"minimize": self.minimize}
        if not options.get("average"):
            kept["horizon"] = self.horizon
            names_horizon = options.get("horizon") is not None
            kept["average"] = self.average and not names_horizon and options.get("gamma") is None
            if self.horizon is not None or not names_horizon:
                kept["gamma"] = self.gamma
        return Objective.of(self.gamma, **(kept | options))

    @property
    def sign(self) -> float:
        """The factor that turns the model's numbers into rewards to maximise."""
        return -1.0 if self.minimize else 1.0

    @property
    def noun(self) -> str:
        return "cost" if self.minimize else "reward"

    def __str__(self) -> str:
        verb = "minimise" if self.minimize else "maximise"
        gamma = f"gamma {self.gamma:.15g}"
        if self.average:
            return f"{verb} average {self.noun} per step"
        if self.horizon is not None:
            discount = f", {gamma}" if self.gamma < 1 else ""
            return f"{verb} {self.noun} over a horizon of {self.horizon:,}{discount}"
        return f"{verb} {'discounted' if self.gamma < 1 else 'total'} {self.noun}, {gamma}"
