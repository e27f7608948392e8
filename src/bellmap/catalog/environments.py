"""`from_gymnasium`: an environment's exact model, or one that is fitted by exploring it."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack

from bellmap._util.errors import BellmapError
from bellmap._util.user_modules import user_imports
from bellmap.model.mdp import MDP
from bellmap.model.objective import DEFAULT_GAMMA, Objective, ObjectiveOptions
from bellmap.model.start import Start
from bellmap.sources.gym.environment import Env
from bellmap.sources.gym.reader import exact_model
from bellmap.sources.gym.registry import make_env


@user_imports()
def from_gymnasium(
    env: Env | str | Mapping[Any, Any],
    *,
    start: Start = None,
    explore: int | None = None,
    state: Callable[[Any], Any] | None = None,
    bins: Any = None,
    seed: int = 0,
    **objective: Unpack[ObjectiveOptions],
) -> MDP:
    """Make the exact model of an environment, of its id, or of a bare `P` dictionary.

    States and actions are the environment's own, so `env.step(result.action(obs))` works. An
    environment gets gamma 0.99 unless told otherwise, and is refused with `NoModelError` if
    its `P` is missing or may not be what `step` does. A bare dictionary is taken on trust.

    Args:
        explore: Fit a model instead, from this many steps of exploration. It is marked as fitted.
        state: With `explore`: a function that keeps what matters of an observation.
        bins: With `explore`: how to cut up Box observations, as for `learn`.
        seed: With `explore`: the same seed gives the same model.
    """
    env = make_env(env, {}) if isinstance(env, str) else env
    if explore is None:
        if state is not None or bins is not None:
            raise BellmapError("state and bins go with explore, the steps to fit a model from")
        return exact_model(env, start=start, **objective)
    from bellmap.offline.exploring import explored

    goal = Objective.of(DEFAULT_GAMMA, **objective)
    return explored(env, explore, goal, start, seed, state, bins)  # type: ignore[arg-type]
