"""Update rules and ways to explore: plain Python that Numba compiles into the learning loop.

Read `learner_state.py` first, and then `one_step.py`. A rule is called after every step as
`rule(learner, step, *settings)`, and a way to explore, or scheme, as `choose(learner, state)`.
Both are marked `@inlined`, so they cannot allocate, and their indices are not checked. To debug
one, set NUMBA_DISABLE_JIT=1. What they keep between steps is made before the run, and reaches them
as `learner.memory` or `learner.scheme_memory`. `learning/__init__.py` says how to add a learner.

Section numbers refer to Sutton and Barto, "Reinforcement Learning: An Introduction", second
edition. Each module loads Numba, so each is imported only when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
