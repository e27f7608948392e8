"""The suites of discounted models. Each maps a name to a function of `scale` and `seed`."""

from families import FAMILIES
from further import FURTHER
from shapes import SHAPES
from unseen import UNSEEN

SUITES = {"families": FAMILIES, "further": FURTHER, "unseen": UNSEEN, "shapes": SHAPES}
MODELS = {name: make for suite in SUITES.values() for name, make in suite.items()}
