"""What "best" means for a model."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict

from bellmap._util.errors import ModelError, require_count, require_number
from bellmap._util.keywords import hint_for

DEFAULT_GAMMA = 0.99
FROM_INTEREST = "for interest of 4% a step, gamma is 1/1.04"
Kind = Literal["discounted", "total", "horizon", "average"]


class ObjectiveOptions(TypedDict, total=False):
    """The keyword arguments by which every source takes an objective."""

    gamma: float | None
    horizon: int | None
    average: bool
    minimize: bool | None


@dataclass(frozen=True)
class Objective:
    """Discounted, total, finite-horizon or average reward, maximised or minimised."""

    gamma: float
    horizon: int | None = None
    average: bool = False
    minimize: bool = False
    fitted: bool = field(default=False, compare=False)
    """Whether it is sought in a model that was fitted to data. Every result carries this mark."""
    fitted_in_part: bool = field(default=False, compare=False)
    """Whether that model goes on where its data stop, so that a part of it is a guess."""
    gamma_is_stated: bool = field(default=True, compare=False)
    """Whether the user, a file or an example gave the gamma. A horizon keeps only such a gamma."""

    @classmethod
    def of(
        cls,
        default_gamma: float | None = None,
        /,
        *,
        gamma: float | None = None,
        horizon: int | None = None,
        average: bool = False,
        minimize: bool | None = None,
        **unknown: object,
    ) -> "Objective":
        """Validate a user's choice. A horizon or average reward implies gamma 1."""
        for name in unknown:
            hint = hint_for(name, ObjectiveOptions.__annotations__)
            raise ModelError(f"there is no option {name}{hint}")
        gamma_is_stated = gamma is not None
        if gamma is None:
            gamma = 1.0 if horizon is not None or average else default_gamma
        if gamma is None:
            raise ModelError(
                "the model needs an objective: give gamma (such as 0.95), a horizon, or average"
            )
        if require_number("gamma", gamma) > 1:
            raise ModelError(f"gamma is {gamma}, outside [0, 1]; {FROM_INTEREST}")
        gamma = require_number("gamma", gamma, 0, 1)
        if horizon is not None:
            horizon = require_count("horizon", horizon)
        if average and (horizon is not None or gamma != 1):
            raise ModelError("average reward takes neither a gamma nor a horizon")
        return cls(gamma, horizon, bool(average), bool(minimize), gamma_is_stated=gamma_is_stated)

    def changed(self, options: ObjectiveOptions) -> "Objective":
        """Return this objective with `options` applied, dropping whatever they contradict."""
        changes = options.copy()
        if changes.get("minimize") is None:
            changes["minimize"] = self.minimize
        if not changes.get("average"):
            changes.setdefault("horizon", self.horizon)
            if changes["horizon"] is None and changes.get("gamma") is None:
                changes.setdefault("average", self.average)
            if changes.get("gamma") is None and self.gamma_is_stated:
                changes["gamma"] = self.gamma
        changed = Objective.of(self.gamma, **changes)
        return replace(changed, fitted=self.fitted, fitted_in_part=self.fitted_in_part)

    @property
    def sign(self) -> float:
        """The factor that turns the model's numbers into rewards to maximise."""
        return -1.0 if self.minimize else 1.0

    @property
    def kind(self) -> Kind:
        """Which of the four objectives this is."""
        if self.average:
            return "average"
        return (
            "horizon" if self.horizon is not None else "total" if self.gamma == 1 else "discounted"
        )

    @property
    def value_noun(self) -> str:
        """What to call a state's V."""
        return "cost" if self.minimize else "value"

    @property
    def noun(self) -> str:
        """What to call the number that a step pays."""
        return "cost" if self.minimize else "reward"

    def __str__(self) -> str:
        verb = "minimise" if self.minimize else "maximise"
        gamma = f"gamma {readable(self.gamma)}"
        stages = f"over a horizon of {self.horizon or 0:,}" + f", {gamma}" * (self.gamma < 1)
        what = {"average": f"average {self.noun} per step", "horizon": f"{self.noun} {stages}"}
        aim = what.get(self.kind, f"{self.kind} {self.noun}, {gamma}")
        return f"{verb} {aim}" + ", in a fitted model" * self.fitted


def readable(gamma: float) -> str:
    """Write a discount to four digits past its leading nines, which is where two would differ."""
    nines = 0 if gamma >= 1 else math.floor(-math.log10(1 - gamma))
    return f"{gamma:.{min(nines + 4, 16)}g}"
