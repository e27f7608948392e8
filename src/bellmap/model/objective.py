"""What "best" means for a model: which sum of rewards counts, and whether more is better."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal, TypedDict

from bellmap._util.errors import ModelError, require_count, require_number
from bellmap._util.keywords import hint_for

# The gamma of maps and Gymnasium environments, which bring none of their own.
DEFAULT_GAMMA = 0.99
# A hint for a user who may have given an interest rate in place of a discount factor.
INTEREST_RATE_HINT = "for interest of 4% a step, gamma is 1/1.04"

Kind = Literal["discounted", "total", "horizon", "average"]

# Two gammas near 1 differ only after their leading nines, so digits are counted from there.
_DIGITS_AFTER_NINES = 4
# Any further digits of a float64 would only show its rounding.
_MAX_DIGITS = 16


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
    """The discount factor. It is 1 for total and for average reward."""
    horizon: int | None = None
    """The number of decisions, if that is limited."""
    average: bool = False
    """Whether the long-run reward per step is optimised, instead of a sum."""
    minimize: bool = False
    """Whether the model's amounts are costs."""
    fitted: bool = field(default=False, compare=False)
    """Whether the model was fitted to data. The mark is kept here so that every result has it."""
    fitted_in_part: bool = field(default=False, compare=False)
    """Whether that model goes on where its data stop, so that a part of it is a guess."""
    gamma_is_stated: bool = field(default=True, compare=False)
    """Whether the user, a file or an example gave the gamma. A horizon keeps only such a gamma."""
    timed: bool = field(default=False, compare=False)
    """Whether steps take time, so that gamma and gains are per unit of time."""
    on_grid: bool = field(default=False, compare=False)
    """Whether the model stands for a continuous problem, of which its results prove nothing."""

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
        """Make an objective from a user's options.

        If no gamma is given, it is 1 for a horizon or average reward, and else `default_gamma`.

        Raises:
            BellmapError: If an option is unknown or out of range, if two contradict each other, or
                if there is no gamma to be had.
        """
        if unknown:
            name = next(iter(unknown))
            hint = hint_for(name, ObjectiveOptions.__annotations__)
            raise ModelError(f"there is no option {name}{hint}")

        gamma_is_stated = gamma is not None
        if gamma is None:
            if horizon is not None or average:
                gamma = 1.0
            elif default_gamma is not None:
                gamma = default_gamma
            else:
                raise ModelError(
                    "the model needs an objective: give gamma (such as 0.95), a horizon, or average"
                )
        if require_number("gamma", gamma) > 1:
            raise ModelError(f"gamma is {gamma}, outside [0, 1]; {INTEREST_RATE_HINT}")
        gamma = require_number("gamma", gamma, 0, 1)

        if horizon is not None:
            horizon = require_count("horizon", horizon)
        if average and (horizon is not None or gamma != 1):
            raise ModelError("average reward takes neither a gamma nor a horizon")
        return cls(gamma, horizon, bool(average), bool(minimize), gamma_is_stated=gamma_is_stated)

    def changed(self, options: ObjectiveOptions) -> "Objective":
        """Return this objective with `options` applied, dropping whatever they contradict.

        Asking for average reward drops the gamma and the horizon. Asking for a gamma or a horizon
        drops average reward.
        """
        merged = options.copy()
        if merged.get("minimize") is None:
            merged["minimize"] = self.minimize
        if not merged.get("average"):
            merged.setdefault("horizon", self.horizon)
            if merged["horizon"] is None and merged.get("gamma") is None:
                merged.setdefault("average", self.average)
            if merged.get("gamma") is None and self.gamma_is_stated:
                merged["gamma"] = self.gamma
        objective = Objective.of(self.gamma, **merged)
        objective = replace(
            objective, fitted=self.fitted, fitted_in_part=self.fitted_in_part, on_grid=self.on_grid
        )
        return objective.in_time() if self.timed else objective

    def in_time(self) -> "Objective":
        """Return this objective for a model whose steps take time, or refuse it."""
        if self.horizon is not None:
            raise ModelError(
                "a horizon counts steps, and this model's steps take different times; give a gamma "
                "for one unit of time, or average"
            )
        if self.gamma == 0:
            raise ModelError("gamma is per unit of time here, so it must be above 0")
        return replace(self, timed=True)

    @property
    def period(self) -> str:
        """What gamma and a gain are per."""
        return "unit of time" if self.timed else "step"

    @property
    def sign(self) -> float:
        """The factor that turns the model's numbers into rewards to maximise."""
        return -1.0 if self.minimize else 1.0

    @property
    def kind(self) -> Kind:
        """Which of the four objectives this is."""
        if self.average:
            return "average"
        if self.horizon is not None:
            return "horizon"
        if self.gamma == 1:
            return "total"
        return "discounted"

    @property
    def value_noun(self) -> str:
        """What to call a state's V."""
        return "cost" if self.minimize else "value"

    @property
    def noun(self) -> str:
        """What to call the number that a step pays."""
        return "cost" if self.minimize else "reward"

    def __str__(self) -> str:
        """Describe the objective, as in "maximise discounted reward, gamma 0.9"."""
        verb = "minimise" if self.minimize else "maximise"
        if self.kind == "average":
            text = f"{verb} average {self.noun} per {self.period}"
        elif self.kind == "horizon":
            text = f"{verb} {self.noun} over a horizon of {self.horizon:,}"
            if self.gamma < 1:
                text += f", gamma {format_gamma(self.gamma)}"
        else:
            text = f"{verb} {self.kind} {self.noun}, gamma {format_gamma(self.gamma)}"
            if self.timed and self.gamma < 1:
                text += f" per {self.period}"
        if self.on_grid:
            text += ", on a grid"
        if self.fitted:
            text += ", in a fitted model"
        return text


def format_gamma(gamma: float) -> str:
    """Write a discount factor to four digits past its leading nines.

    >>> format_gamma(1 / 1.04), format_gamma(1 / 1.0004)
    ('0.96154', '0.9996002')
    """
    leading_nines = 0
    if gamma < 1:
        leading_nines = math.floor(-math.log10(1 - gamma))
    digits = min(leading_nines + _DIGITS_AFTER_NINES, _MAX_DIGITS)
    return f"{gamma:.{digits}g}"
