"""The options that several commands share.

Each field of the dataclasses here is an option, and its docstring is its line of `--help`.
`Parameter(name="*")` makes a field `gamma` the option --gamma, and not --options.gamma. Options
that are kept as text are read later, by `arguments.py`.
"""

import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter, Token

from bellmap._util.errors import BellmapError
from bellmap.model.objective import INTEREST_RATE_HINT

# The sections of `--help`, in their order.
_OBJECTIVE = Group("Objective", sort_key=1)
_LEARNER = Group("Learner settings (each has a default)", sort_key=2)
_MAP = Group("For a map", sort_key=3)
_TABLE = Group("For a table, a log or arrays", sort_key=4)
_LOG = Group("For a log", sort_key=5)
_GYMNASIUM = Group("For a Gymnasium id", sort_key=6)
_OUTPUT = Group("Output", sort_key=7)


def is_ambiguous_count(text: str) -> bool:
    """Return whether a text is like 1.000, which is one in English and a thousand in German."""
    return re.fullmatch(r"\d+\.\d{3}", text) is not None


def _parse_whole_number(_type: object, tokens: Sequence[Token]) -> int:
    """Read a whole number such as 20 or 1e3. The parser's own rule would round 2.7 to 3."""
    token = tokens[0]
    text = token.value
    # A large seed would lose digits as a float, so int is tried first.
    with contextlib.suppress(ValueError):
        return int(text)
    with contextlib.suppress(ValueError):
        number = float(text)
        if number.is_integer() and not is_ambiguous_count(text):
            return int(number)
    raise BellmapError(f"{token.keyword} takes a whole number such as 20, not {text}")


def _parse_gamma(_type: object, tokens: Sequence[Token]) -> float:
    """Read a number such as 0.95, or a quotient such as 1/1.04."""
    text = tokens[0].value
    numerator, _, denominator = text.partition("/")
    with contextlib.suppress(ValueError, ZeroDivisionError):
        if not denominator:
            return float(numerator)
        return float(numerator) / float(denominator)
    raise BellmapError(f"--gamma takes a number from 0 to 1, not {text}; {INTEREST_RATE_HINT}")


# Types for the commands' parameters, which tell the parser how to read them.
WholeNumber = Annotated[int, Parameter(converter=_parse_whole_number)]
OptionalWholeNumber = Annotated[int | None, Parameter(converter=_parse_whole_number)]
RepeatedText = Annotated[tuple[str, ...], Parameter(show_default=False)]
Threads = Annotated[
    OptionalWholeNumber,
    Parameter(help="The most threads to solve with. The default is the usable cores, up to 8."),
]
Source = Annotated[
    str,
    Parameter(
        help="An example's name, a Gymnasium id, module:Environment, a map, a table (CSV, TSV, "
        "xlsx), arrays (.npz, .mat), or a program to run (model.py, model.py:name)."
    ),
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """How a SOURCE becomes a model."""

    gamma: Annotated[float | None, Parameter(group=_OBJECTIVE, converter=_parse_gamma)] = None
    """The discount, from 0 to 1: 1/1.04 for interest of 4%. Gymnasium ids and maps get 0.99."""
    horizon: Annotated[OptionalWholeNumber, Parameter(group=_OBJECTIVE)] = None
    """Plan or learn for this many steps."""
    average: Annotated[bool, Parameter(group=_OBJECTIVE)] = False
    """Aim for the best long-run reward per step."""
    minimize: Annotated[bool, Parameter(group=_OBJECTIVE)] = False
    """Less is better: treat the amounts as costs."""
    maximize: Annotated[bool, Parameter(group=_OBJECTIVE)] = False
    """More is better: treat the amounts as rewards."""
    start: Annotated[RepeatedText, Parameter(group=_OBJECTIVE)] = ()
    """A start state; repeat for several."""
    slip: Annotated[str | None, Parameter(group=_MAP)] = None
    """The chance of veering to a side, such as 0.2 or 2/3."""
    step_reward: Annotated[float | None, Parameter(group=_MAP)] = None
    """The reward of a move (0)."""
    goal_reward: Annotated[float | None, Parameter(group=_MAP)] = None
    """The reward of arriving at G (1)."""
    hole_reward: Annotated[float | None, Parameter(group=_MAP)] = None
    """The reward of arriving at H (0)."""
    legend: Annotated[RepeatedText, Parameter(group=_MAP)] = ()
    """What other characters mean, such as 1=wall,0=free or X=wall,space=free; may repeat."""
    goal: Annotated[RepeatedText, Parameter(group=_MAP)] = ()
    """ROW,COL of a cell to make a goal; may repeat."""
    reward: Annotated[str | None, Parameter(group=_TABLE)] = None
    """What to optimise, from named columns with + and -, such as "revenue - 2 * cost"."""
    total: Annotated[RepeatedText, Parameter(group=_TABLE)] = ()
    """A column to keep beside the reward, and to give the total of; may repeat."""
    terminal: Annotated[RepeatedText, Parameter(group=_TABLE)] = ()
    """A terminal state; may repeat."""
    terminal_rewards: Annotated[str | None, Parameter(group=_TABLE)] = None
    """If a terminal state has a reward of its own: once, as the last step, or drop."""
    ignore: Annotated[RepeatedText, Parameter(group=_TABLE)] = ()
    """A column, sheet or member to leave out; may repeat."""
    state: Annotated[RepeatedText, Parameter(group=_TABLE)] = ()
    """The columns of the state, such as age,health. For an environment: module:function, which
    gives the state of an observation."""
    columns: Annotated[RepeatedText, Parameter(group=_TABLE)] = ()
    """The headings of a table that has none, in order; or which is which, as action=work."""
    sheet: Annotated[str | None, Parameter(group=_TABLE)] = None
    """The worksheet that holds the table."""
    reward_table: Annotated[str | None, Parameter(group=_TABLE)] = None
    """A file or sheet of rewards: by state, by state and action, or by outcome."""
    reward_columns: Annotated[RepeatedText, Parameter(group=_TABLE)] = ()
    """Like --columns, for that table."""
    default_reward: Annotated[float | None, Parameter(group=_TABLE)] = None
    """What an empty or unlisted reward is. By default it is refused."""
    negative_costs: Annotated[str | None, Parameter(group=_TABLE)] = None
    """Whether a cost that is negative or in brackets is spent, as in a ledger, or earned."""
    encoding: Annotated[str | None, Parameter(group=_TABLE)] = None
    """The encoding of any text file that is not Unicode, such as cp1251."""
    layout: Annotated[str | None, Parameter(group=_TABLE)] = None
    """The axes of P: SAS (state, action, next), ASS, or MATLAB's SSA."""
    reward_layout: Annotated[str | None, Parameter(group=_TABLE)] = None
    """The axes of R, if it is a matrix: SA (state, action) or AS."""
    members: Annotated[RepeatedText, Parameter(group=_TABLE)] = ()
    """Which array is which, such as P=T,R=pay."""
    log: Annotated[bool, Parameter(group=_LOG)] = False
    """The file is a log of steps, to which a model is fitted. improve takes that for granted."""
    last_step: Annotated[str | None, Parameter(group=_LOG)] = None
    """Whether a history ends with its last row, or continues unrecorded."""
    dates: Annotated[str | None, Parameter(group=_LOG)] = None
    """dmy, mdy or ymd, if the dates leave it open."""
    explore: Annotated[str | None, Parameter(group=_GYMNASIUM)] = None
    """Fit a model from this many steps of exploration, for an environment that has none."""
    env_arg: Annotated[RepeatedText, Parameter(group=_GYMNASIUM)] = ()
    """KEY=VALUE for gymnasium.make, such as is_slippery=false; may repeat."""


@Parameter(name="*", group=_LEARNER)
@dataclass(frozen=True, kw_only=True)
class LearnerOptions:
    """A learner's settings."""

    alpha: str | None = None
    """The step size: a number, 1/n, exponential(START,END,RATE) or linear(START,END)."""
    epsilon: str | None = None
    """The chance of a random action; a number or a schedule, like alpha."""
    exploration: str | None = None
    """deep, epsilon-greedy, softmax, count-bonus, or module:Name for your own."""
    features: str | None = None
    """tiles, or module:name of a function from a state to a vector, in place of a table."""
    set: RepeatedText = ()
    """NAME=VALUE for any other setting, such as n=5, lam=0.8 or planning-steps=20; may repeat."""


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class BudgetOptions:
    """How long to learn, and on what."""

    steps: str | None = None
    """The budget, such as 1000000 or 1e6. By default it grows with the model."""
    episodes: str | None = None
    """The budget in episodes instead."""
    episode_limit: OptionalWholeNumber = None
    """Cut episodes short after this many steps."""
    start_from: Path | None = None
    """A saved run to continue, or a saved solution or a Q-table to take the first values from."""
    exploring_starts: bool = False
    """Begin each episode in a random state of the model, with a random action."""
    live: bool = False
    """Step the Gymnasium environment itself, even if it has a model."""
    bins: str | None = None
    """For Box observations: a count, or for each dimension a count or LOW:HIGH:COUNT, by commas."""


@Parameter(name="*", group=_OUTPUT)
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """What to print and to write."""

    output: Annotated[tuple[Path, ...], Parameter(name=["--output", "-o"], show_default=False)] = ()
    """A file to write: .png, .svg, .pdf, .csv, .tsv, .xlsx, .npz, .html or .gif; may repeat."""
    json: bool = False
    """Print one JSON object and nothing else."""
    q_table: bool = False
    """Print the Q-values too."""
    plot: str = "auto"
    """What a picture shows: values, policy, path, q, shares, audit, learning, epsilon,
    convergence or trade-off; for a comparison, returns, total, lengths, optimal-actions or regret;
    or, for a .gif, episode."""
    dims: str | None = None
    """For states of several variables: the two to draw, such as age,health or 2,3."""
    at: RepeatedText = ()
    """NAME=VALUE at which to hold another variable, or stage=3 to see a stage; may repeat."""


# What a command gets if none of a group's options is given.
DEFAULT_SOURCE_OPTIONS = SourceOptions()
DEFAULT_LEARNER_OPTIONS = LearnerOptions()
DEFAULT_BUDGET_OPTIONS = BudgetOptions()
DEFAULT_OUTPUT_OPTIONS = OutputOptions()
