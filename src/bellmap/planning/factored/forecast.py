"""Estimates the time and the memory of a solve from a few blocks, before the rest are built."""

import statistics
from typing import NamedTuple

from bellmap._util.errors import ModelError
from bellmap._util.progress import notify
from bellmap.sources.factored.runner import Runner
from bellmap.sources.factored.worker import CHAIN_MEMORY_SHARE, BlockCosts, BlockWorker

MAX_HOURS = 24
# A model with fewer blocks takes seconds, so it needs no forecast.
_FEWEST_BLOCKS = 50
# The blocks at these shares of the list are measured, since both of its ends are often special.
_MEASURED_SHARES = (0.19, 0.53, 0.87)
# The benchmark's models take about this many backups, and sweeps under a policy.
_USUAL_BACKUPS = 10
_USUAL_SWEEPS = 70
# The solver holds about this many arrays of a float for each state.
_ARRAYS_PER_STATE = 20
_ANNOUNCED_SECONDS = 20


class Forecast(NamedTuple):
    """What a solve is expected to take."""

    seconds: float
    used_bytes: float
    """The memory that it takes, on all machines together."""
    wanted_bytes: float
    """The memory that blocks and chains would take if all of them were kept."""
    fits: bool
    """Whether they are all kept."""


def announce_or_refuse(runner: Runner, horizon: int | None) -> None:
    """Tell the user of a long solve, and refuse one that would take over `MAX_HOURS`."""
    if len(runner.factoring.boxes) < _FEWEST_BLOCKS:
        return
    forecast = forecast_of(runner, horizon)
    advice = ""
    if not forecast.fits and runner.factoring.step.stage is None:
        wanted_gb = forecast.wanted_bytes / 1e9
        advice = f" It would be faster with {wanted_gb:,.1f} GB, from memory_gb= or a cluster."
    if runner.factoring.structure.is_plain:
        advice += f" {runner.factoring.structure.advice}."
    if forecast.seconds > MAX_HOURS * 3600:
        raise ModelError(
            f"this would take about {_spell_duration(forecast.seconds)} on {runner.n_threads} "
            f"threads; the limit is {MAX_HOURS} hours. Use fewer values, or a cluster.{advice}"
        )
    if forecast.seconds > _ANNOUNCED_SECONDS:
        notify(
            f"This should take about {_spell_duration(forecast.seconds)} and "
            f"{forecast.used_bytes / 1e9:,.1f} GB.{advice}"
        )


def forecast_of(runner: Runner, horizon: int | None) -> Forecast:
    """Measure a few blocks, and scale their costs up to a whole solve."""
    n_blocks = len(runner.factoring.boxes)
    measured = [int(share * n_blocks) for share in _MEASURED_SHARES]
    samples = [costs for _, costs in runner.map(BlockWorker.measure, only=measured)]
    total = BlockCosts(*(n_blocks * statistics.fmean(each) for each in zip(*samples, strict=True)))

    n_backups = _USUAL_BACKUPS if horizon is None else horizon
    n_sweeps = _USUAL_SWEEPS if horizon is None else 0
    chain_bytes = total.chain_bytes if horizon is None else 0
    kept_block_bytes = min(total.block_bytes, runner.max_bytes)
    kept_chain_bytes = min(chain_bytes, CHAIN_MEMORY_SHARE * runner.max_bytes)
    rebuilt_share = 1 - kept_block_bytes / total.block_bytes
    lost_chain_share = 1 - kept_chain_bytes / chain_bytes if chain_bytes else 0

    # A block that is not kept is built for each backup, and again whenever its chain is needed.
    n_builds = 1 + rebuilt_share * n_backups
    if horizon is None:
        n_builds += max(rebuilt_share * n_backups, min(rebuilt_share, lost_chain_share) * n_sweeps)
    seconds = n_builds * total.build_seconds
    seconds += n_backups * total.backup_seconds + n_sweeps * total.sweep_seconds

    n_arrays = _ARRAYS_PER_STATE + 1.5 * (horizon or 0)
    array_bytes = 8 * n_arrays * len(runner.factoring.step.terminal)
    kept_bytes = kept_block_bytes + kept_chain_bytes
    wanted_bytes = total.block_bytes + chain_bytes
    return Forecast(
        seconds=seconds / runner.n_threads,
        used_bytes=kept_bytes + array_bytes,
        wanted_bytes=max(wanted_bytes, total.block_bytes * (1 + CHAIN_MEMORY_SHARE)),
        fits=kept_bytes >= wanted_bytes,
    )


def _spell_duration(seconds: float) -> str:
    """Spell a time in the largest unit of which it has at least two."""
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{round(seconds, -1):.0f} seconds"
