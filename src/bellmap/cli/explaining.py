"""The commands that say what a policy does: `explain`, `improve` and `simulate`."""

import contextlib
import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bellmap
from bellmap._util.errors import BellmapError
from bellmap.cli import arguments
from bellmap.cli.options import MaybeWhole, OutputOptions, Source, SourceOptions, Whole
from bellmap.cli.output import check_outputs, deliver, model_for

if TYPE_CHECKING:
    from bellmap.model.mdp import MDP

_SOURCE, _OUTPUT = SourceOptions(), OutputOptions()
_USUAL_RULES, _MOST_RULES, _TOO_LOSSY = 10, 30, 0.01


def explain(
    source: Source,
    /,
    *,
    policy: str | None = None,
    max_rules: MaybeWhole = None,
    vary: str | None = None,
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> None:
    """Say what to do as a few rules, what will then happen, and how firm that advice is.

    Args:
        policy: A policy's file, a saved result, or uniform. The default is the optimal policy.
        max_rules: The most rules to give; by default 10, or up to 30 if 10 fall short.
        vary: NAME=LOW:HIGH, for gamma or an option of a map, to find where the policy changes.
    """
    check_outputs(out, [source, policy], "explain")
    ranges = arguments.ranges(vary)
    mdp = model_for(source, options, out)
    played, rules = _policy(mdp, policy, options.encoding), None
    varied = bellmap.sensitivity(mdp, policy=played, **ranges) if ranges else None
    # A random policy or a huge model has no rules, which is an error only if they were asked for.
    with contextlib.suppress(*([BellmapError] if max_rules is None else [])):
        rules = bellmap.rules(
            mdp, played, max_rules=_USUAL_RULES if max_rules is None else max_rules
        )
        is_lossy = rules.loss > _TOO_LOSSY * abs(rules.optimal_value)
        if max_rules is None and (is_lossy or rules.poor_unreached):
            exact = bellmap.rules(mdp, played)
            rules = exact if len(exact) <= _MOST_RULES else rules
    story = bellmap.explain(mdp, played, rules=rules, sensitivity=varied)
    deliver(out, story, episode=lambda path: bellmap.animate(mdp, story, path))


def improve(
    file: Path,
    /,
    *,
    policy: str | None = None,
    seed: Whole = 0,
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> None:
    """Say from a log of past decisions which to change, and what that is worth, with intervals.

    Args:
        file: A CSV, TSV or xlsx file with a row for each step: a state, an action and a reward or
            cost, with a next state, or else a unit and a time.
        policy: A file with a policy of your own, to get the intervals of instead.
        seed: The same seed gives the same result.
    """
    check_outputs(out, [file, policy], "improve")
    reading = arguments.load_options(dataclasses.replace(options, log=False))
    deliver(out, bellmap.improve(file, policy=policy, seed=seed, **reading))


def simulate(
    source: Source,
    /,
    *,
    policy: str | None = None,
    episodes: str = "1000",
    episode_limit: MaybeWhole = None,
    seed: Whole = 0,
    options: SourceOptions = _SOURCE,
    out: OutputOptions = _OUTPUT,
) -> None:
    """Play a policy many times, and show how its returns are spread.

    Args:
        policy: A policy's file, a saved result, or uniform. The default is the optimal policy.
        episodes: How many episodes to play.
        episode_limit: Cut episodes short after this many steps.
        seed: The same seed gives the same result.
    """
    check_outputs(out, [source, policy], "simulate")
    mdp = model_for(source, options, out)
    played = _policy(mdp, policy, options.encoding) or bellmap.solve(mdp)
    found = bellmap.simulate(
        mdp, played, arguments.count(episodes), seed=seed, episode_limit=episode_limit
    )
    deliver(out, found, episode=lambda path: bellmap.animate(mdp, played, path, seed=seed))


def _policy(mdp: "MDP", given: str | None, encoding: str | None) -> Any:
    from bellmap.sources.policies.policy import is_uniform

    if given is None or is_uniform(given):
        return given
    return bellmap.read_policy(mdp, Path(given), encoding=encoding)
