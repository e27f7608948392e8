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
    environment without a model can be explored instead, and a model fitted to what was seen.

    Args:
        env: A Gymnasium environment, its id, or a dictionary in which `P[state][action]` lists
            `(probability, next_state, reward, terminated)`. A dictionary is taken on trust.
        start: A state, a list of states or a mapping to probabilities. By default it is where the
            environment starts, or any state for a dictionary.
        explore: Fit a model instead, from this many steps of exploration. It is marked as fitted.
        state: With `explore`: a function that keeps what matters of an observation.
        bins: With `explore`: how to cut up Box observations, as for `learn`.
        seed: With `explore`: the same seed gives the same model.
        **objective: `gamma`, `horizon` or `average`, and `minimize`. An environment gets gamma 0.99
            unless told otherwise.

    Returns:
        The model.

    Raises:
        NoModelError: Without `explore`, if the environment's `P` is missing or may not be what its
            `step` does.
        ModelError: If `P` or the objective is not valid, or if exploring meets no reward.
        BellmapError: If `env` is not an environment, or `state` or `bins` comes without `explore`.

    Example:
        >>> import bellmap as bm
        >>> lake = bm.from_gymnasium("FrozenLake-v1")
        >>> lake.n_states, lake.gamma, round(bm.solve(lake).start_value, 2)
        (16, 0.99, 0.54)
        >>> bm.from_gymnasium("CliffWalking-v1", explore=500).fitted
        True
    """
    if isinstance(env, str):
        env = make_env(env, {})
    if explore is None:
        if state is not None or bins is not None:
            raise BellmapError("state and bins go with explore, the steps to fit a model from")
        return exact_model(env, start=start, **objective)

    # Exploring needs the learning package, which an exact model should not have to load.
    from bellmap.offline.exploring import fit_by_exploring

    return fit_by_exploring(
        env,  # type: ignore[arg-type]
        steps=explore,
        objective=Objective.of(DEFAULT_GAMMA, **objective),
        start=start,
        seed=seed,
        state=state,
        bins=bins,
    )
