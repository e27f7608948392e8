"""How well a table's entries fit their targets.

No learned entry is exactly at its target. With a step size alpha it scatters around it, by
sqrt(alpha / (2 - alpha)) times the target's standard deviation. If it was seldom updated, it lags
somewhere between the target and the initial value. It may have stayed low after bad luck, or its
target may have moved since. So the difference is taken to come from a mixture of these, whose
weights are fitted by expectation-maximisation.
"""

from collections.abc import Sequence

import numpy as np

from bellmap._util.arrays import Floats
from bellmap.analysis.diagnosis.targets import Targets

# These are scales of scatter, as shares of a target's standard deviation. They suit step sizes
# from nearly 0 to 1.
_SCATTERS = (0.0, 0.02, 0.06, 0.15, 0.4, 1.0)
# An entry lags by up to one of these shares of the way from its target to the initial value.
_LAGS = (0.01, 0.1, 1.0)
# An entry that was unlucky is seldom played again, and so stays low, by up to this many standard
# deviations.
_DEPTHS = (0.5, 2.0)
# A lagging entry scatters too, by this share of the standard deviation.
_SCATTER_OF_LAGGING = 0.1
# A target that has moved leaves its entry off to either side, by about these shares of its size.
_DRIFTS = (0.003, 0.03, 0.3)
# A difference below this share of an entry's size counts as none.
_RESOLUTION = 1e-4
# An entry near 0 is given this share of the table's typical size.
_SMALLEST_SIZE = 1e-3
# The weights settle enough in this many rounds to compare fits.
_ROUNDS = 12
# An entry that fits no part of the mixture is taken for a stray, and strays are this rare.
_BACKGROUND_WEIGHT = 1e-4


def log_likelihoods(
    q: Floats, initial: float, candidates: Sequence[Targets], span: float
) -> Floats:
    """Return sets x entries: how well `q`, which started at `initial`, fits each set of targets.

    The background is uniform over `span`, which is the range of the table's values.
    """
    means = np.array([targets.mean for targets in candidates]) / span
    deviations = np.array([targets.deviation for targets in candidates]) / span
    q = q / span
    initial = initial / span

    residuals = q - means
    sizes = np.abs(q) + _SMALLEST_SIZE
    floor = _RESOLUTION * sizes
    densities = [_density(residuals, scatter * deviations + floor) for scatter in _SCATTERS]
    for drift in _DRIFTS:
        densities.append(_density(residuals, drift * sizes + _SCATTER_OF_LAGGING * deviations))
    blur = _SCATTER_OF_LAGGING * deviations + floor
    for lag in _LAGS:
        densities.append(_uniform_density(residuals, lag * (initial - means), blur))
    for depth in _DEPTHS:
        densities.append(_uniform_density(residuals, -depth * deviations, depth * blur))
    components = np.stack(densities, axis=-1)

    n_components = len(densities)
    weights = np.full((len(candidates), n_components), 1 / n_components)
    for _ in range(_ROUNDS):
        mixture = components @ weights[:, :, None] + _BACKGROUND_WEIGHT
        weights = weights * ((1 / mixture).transpose(0, 2, 1) @ components)[:, 0] / len(q)
    mixture = components @ weights[:, :, None] + _BACKGROUND_WEIGHT
    return np.asarray(np.log(mixture[:, :, 0]))


def _density(x: Floats, scale: Floats) -> Floats:
    """Return the density of Student's t with two degrees of freedom, whose tails are heavy."""
    base = 2 + (x / scale) ** 2
    return np.asarray(1 / (scale * base * np.sqrt(base)))


def _uniform_density(x: Floats, reach: Floats, blur: Floats) -> Floats:
    """Return the density of a uniform draw from 0 to `reach`, plus noise as in `_density`."""
    half_width = np.maximum(np.abs(reach) / 2, blur)
    upper = (x - reach / 2 + half_width) / blur
    lower = (x - reach / 2 - half_width) / blur
    mass = upper / np.sqrt(2 + upper**2) - lower / np.sqrt(2 + lower**2)
    return np.asarray(np.maximum(mass, 0) / (4 * half_width))
