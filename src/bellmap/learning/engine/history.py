"""The fields of a `Run` that say how training was set up, and how it went."""

from collections.abc import Mapping
from typing import Any

from bellmap._util.arrays import freeze
from bellmap.learning.engine.reported_settings import reported_settings
from bellmap.learning.engine.run_settings import RunSettings
from bellmap.learning.engine.task import in_users_sign
from bellmap.learning.engine.trainer import Trainer
from bellmap.learning.learner import Setting


def history_of(
    settings: RunSettings, trainer: Trainer, from_algorithm: Mapping[str, Setting], seed: int
) -> dict[str, Any]:
    """Return those fields by name. `from_algorithm` holds the settings that the rule reported."""
    returns, lengths, epsilons = trainer.episode_means()
    return {
        "learner": settings.learner.name,
        "settings": reported_settings(settings, from_algorithm),
        "given": settings.learner.given,
        "seed": seed,
        "steps": trainer.steps,
        "episodes": trainer.episodes,
        "episode_returns": freeze(in_users_sign(returns, settings.task.objective)),
        "episode_lengths": freeze(lengths),
        "epsilons": freeze(epsilons),
        "episodes_per_entry": trainer.episodes_per_entry,
    }
