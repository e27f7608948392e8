"""The suites of discounted models. Each maps a name to a function of `scale` and `seed`."""

from families import FAMILIES
from further import FURTHER
from holdout import HOLDOUT
from shapes import SHAPES
from unseen import UNSEEN

SUITES = {
    "families": FAMILIES,
    "further": FURTHER,
    "unseen": UNSEEN,
    "shapes": SHAPES,
    "holdout": HOLDOUT,
}
MODELS = {name: make for suite in SUITES.values() for name, make in suite.items()}
