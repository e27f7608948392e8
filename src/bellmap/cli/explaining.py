"""The commands that say what a policy does: `explain`, `improve` and `simulate`."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bellmap
from bellmap._util.errors import BellmapError
from bellmap.cli import arguments
from bellmap.cli.options import (
    DEFAULT_OUTPUT_OPTIONS,
    DEFAULT_SOURCE_OPTIONS,
    OptionalWholeNumber,
    OutputOptions,
    Source,
    SourceOptions,
    Threads,
    WholeNumber,
)
from bellmap.cli.output import check_outputs, deliver, load_model

if TYPE_CHECKING:
    from bellmap.model.mdp import MDP
    from bellmap.results.rules import Rules

# These round figures weigh a list that is quick to read against one that loses nothing. The help of
# --max-rules states the first two.
_SHORT_LIST_RULES = 10
_EXACT_LIST_MAX_RULES = 30
# A short list falls short if it loses more than this share of the optimal value.
_ACCEPTABLE_RELATIVE_LOSS = 0.01


def explain(
    source: Source,
    /,
    *,
    policy: str | None = None,
    max_rules: OptionalWholeNumber = None,
    vary: str | None = None,
    threads: Threads = None,
    options: SourceOptions = DEFAULT_SOURCE_OPTIONS,
    out: OutputOptions = DEFAULT_OUTPUT_OPTIONS,
) -> None:
    """Say what to do as a few rules, what will then happen, and how firm that advice is.

    Args:
        policy: A policy's file, a saved result, or uniform. The default is the optimal policy.
        max_rules: The most rules to give; by default 10, or up to 30 if 10 fall short.
        vary: NAME=LOW:HIGH, for gamma or an option of a map, to find where the policy changes.
    """
    with arguments.applying_threads(threads):
        check_outputs(out, [source, policy], "explain")
        ranges = arguments.parse_varied_range(vary)
        mdp = load_model(source, options, out)
        played = _read_policy_option(mdp, policy, options.encoding)
        sensitivity = None
        if ranges:
            sensitivity = bellmap.sensitivity(mdp, policy=played, **ranges)
        rules: Rules | None
        if max_rules is None:
            rules = _default_rules(mdp, played)
        else:
            rules = bellmap.rules(mdp, played, max_rules=max_rules)
        explanation = bellmap.explain(mdp, played, rules=rules, sensitivity=sensitivity)
        deliver(
            out, explanation, write_episode=lambda path: bellmap.animate(mdp, explanation, path)
        )


def _default_rules(mdp: "MDP", policy: Any) -> "Rules | None":
    """Return a short list of rules, or the exact list if the short one is poor and it is not long.

    A random policy or a huge model has no rules. Since the user did not ask for any, that is no
    error, and the result is None.
    """
    try:
        short_list = bellmap.rules(mdp, policy, max_rules=_SHORT_LIST_RULES)
    except BellmapError:
        return None
    loses_much = short_list.loss > _ACCEPTABLE_RELATIVE_LOSS * abs(short_list.optimal_value)
    if not loses_much and short_list.poor_unreached == 0:
        return short_list
    try:
        exact_list = bellmap.rules(mdp, policy)
    except BellmapError:
        return short_list
    if len(exact_list) > _EXACT_LIST_MAX_RULES:
        return short_list
    return exact_list


def improve(
    file: Path,
    /,
    *,
    policy: str | None = None,
    seed: WholeNumber = 0,
    options: SourceOptions = DEFAULT_SOURCE_OPTIONS,
    out: OutputOptions = DEFAULT_OUTPUT_OPTIONS,
) -> None:
    """Say from a log of past decisions which to change, and what that is worth, with intervals.

    Args:
        file: A CSV, TSV or xlsx file with a row for each step: a state, an action and a reward or
            cost, with a next state, or else a unit and a time.
        policy: A file with a policy of your own, to get the intervals of instead.
        seed: The same seed gives the same result.
    """
    check_outputs(out, [file, policy], "improve")
    # The file is always a log, so --log is allowed, but `bellmap.improve` has no such keyword.
    keywords = arguments.load_keywords(dataclasses.replace(options, log=False))
    improvement = bellmap.improve(file, policy=policy, seed=seed, **keywords)
    deliver(out, improvement)


def simulate(
    source: Source,
    /,
    *,
    policy: str | None = None,
    episodes: str = "1000",
    episode_limit: OptionalWholeNumber = None,
    seed: WholeNumber = 0,
    options: SourceOptions = DEFAULT_SOURCE_OPTIONS,
    out: OutputOptions = DEFAULT_OUTPUT_OPTIONS,
) -> None:
    """Play a policy many times, and show its returns, named totals and endings.

    Args:
        policy: A policy's file, a saved result, or uniform. The default is the optimal policy.
        episodes: How many episodes to play.
        episode_limit: Cut episodes short after this many steps.
        seed: The same seed gives the same result.
    """
    check_outputs(out, [source, policy], "simulate")
    mdp = load_model(source, options, out)
    played = _read_policy_option(mdp, policy, options.encoding)
    is_optimal = False
    if played is None:
        played = bellmap.solve(mdp)
        is_optimal = played.converged
    n_episodes = arguments.parse_count(episodes)
    simulation = bellmap.simulate(mdp, played, n_episodes, seed=seed, episode_limit=episode_limit)
    simulation = dataclasses.replace(simulation, is_optimal=is_optimal)

    def write_episode(path: Path) -> None:
        bellmap.animate(mdp, played, path, seed=seed)

    deliver(out, simulation, write_episode=write_episode)


def _read_policy_option(mdp: "MDP", text: str | None, encoding: str | None) -> Any:
    """Return the policy in the file that --policy names. None and "uniform" stay as they are."""
    from bellmap.sources.policies.policy import is_uniform

    if text is None or is_uniform(text):
        return text
    return bellmap.read_policy(mdp, Path(text), encoding=encoding)
