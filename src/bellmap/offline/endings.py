"""Whether a history ends where it stops: as the log shows it, or else as the user says."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from bellmap._util.arrays import Flags, Floats, Ints
from bellmap._util.errors import ModelError
from bellmap._util.spelling import in_prose, printed
from bellmap.model.labels import Labels
from bellmap.offline.stops import Stops
from bellmap.sources.table.cells import BLANK

LastStep = Literal["ends", "continues"] | None

# The chance, for a whole log, of asking about what is only a coincidence.
_BY_CHANCE = 0.01
_FEW_AMOUNTS = 50
CHOOSE = (
    "Say --last-step ends if every history ends with its last row, or --last-step continues if "
    'the records only stop (in Python, last_step="ends"); or add a column terminated that marks '
    "the true endings"
)


@dataclass(frozen=True, eq=False)
class Logged:
    """What each row of a log says, in the order of the file."""

    states: Labels
    actions: Labels
    state: Ints
    action: Ints
    next_state: Ints
    """BLANK where the log does not show it."""
    amounts: Mapping[str, Floats]
    """The log's own columns of amounts, by name."""
    terminated: Flags
    truncated: Flags
    terminal: Flags
    """Per state."""
    has_terminated: bool
    """Whether the log has such a column, with something in it."""

    @cached_property
    def is_step(self) -> Flags:
        """Per row: whether it is a decision."""
        return np.asarray((self.action != BLANK) & ~self.terminal[self.state])

    @cached_property
    def reaches_terminal(self) -> Flags:
        """Per row: whether its next state is terminal."""
        return np.asarray((self.next_state != BLANK) & self.terminal[self.next_state])

    @cached_property
    def reaches_unplayed(self) -> Flags:
        """Per row: whether its next state is one in which the log has no decision."""
        is_played = np.bincount(self.state[self.is_step], minlength=len(self.states)) > 0
        return np.asarray((self.next_state != BLANK) & ~is_played[self.next_state])

    @cached_property
    def pair(self) -> Ints:
        """Per row: a number for its state and action."""
        keys = self.state * np.int64(len(self.actions) + 1) + self.action + 1
        return np.unique(keys, return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class Endings:
    """How a log's steps end."""

    ended: Flags
    """Per row: whether its history ends with it, other than by reaching a terminal state."""
    unclear: Flags
    """Per row: whether a step limit hides if it would have ended."""
    end_at_limit: bool = False
    """Whether the user says that histories truly end at a limit that their states do not show."""
    note: str | None = None


def endings_of_rows(log: Logged, last_step: LastStep) -> Endings:
    """Settle the endings of rows that stand alone, where only an unplayed state suggests one."""
    is_open = log.reaches_unplayed & ~(log.terminated | log.truncated | log.reaches_terminal)
    nothing = np.zeros(len(is_open), bool)
    if last_step == "ends":
        return Endings(log.terminated | is_open, nothing)
    if last_step is None and not log.has_terminated and is_open.any():
        _refuse_single_steps(log, is_open)
        _refuse_final_state(log, is_open, are_histories=False)
    return Endings(log.terminated, nothing)


def endings_of_histories(log: Logged, stops: Stops, last_step: LastStep) -> Endings:
    """Settle which histories end, asking wherever the log could mean either."""
    last = stops.last_step
    is_truncated = log.truncated[last] | log.truncated[stops.last_row]
    ends = log.terminated[last] | log.terminated[stops.last_row]
    is_open = ~(ends | is_truncated | log.reaches_terminal[last])
    note = None
    if last_step == "ends":
        ends |= is_open
    elif last_step is None and not log.has_terminated and is_open.any():
        open_ones_end = _do_unmarked_histories_end(log, stops, is_open, is_truncated)
        if open_ones_end:
            ends |= is_open
            note = "the histories that are not marked as truncated end with their last rows"

    ended = _flags_at(last[ends], len(log.state)) | (log.terminated & log.terminal[log.state])
    unclear = np.zeros(len(ended), bool)
    at_limit = _ending_at_limit(log, stops, ended)
    if not at_limit.any():
        return Endings(ended, unclear, note=note)
    if last_step == "ends":
        note = (
            "histories end at a limit that their states do not show, so the advice is the same "
            "however little time is left"
        )
        return Endings(ended, unclear, end_at_limit=True, note=note)
    if last_step is None and not is_truncated[at_limit].any():
        raise _step_limit_error(stops, at_limit)
    ended[last[at_limit]] = False
    # If steps can truly end, the mark at the limit hides which of these did.
    unclear[last[at_limit]] = ended[last].any()
    return Endings(ended, unclear, note="the endings at the limit only cut their histories short")


def _flags_at(rows: Ints, size: int) -> Flags:
    flags = np.zeros(size, bool)
    flags[rows] = True
    return flags


def _do_unmarked_histories_end(
    log: Logged, stops: Stops, is_open: Flags, is_truncated: Flags
) -> bool:
    """Tell what an unmarked stop means in a log without a column terminated, or refuse.

    A log that marks its endings, by a terminal state, says that the other histories are cut. One
    that marks its cuts says that the others end, unless they look cut too. In a log that marks
    neither, they must look cut.
    """
    open_rows = _flags_at(stops.last_step[is_open], len(log.state))
    marks_endings = log.reaches_terminal.any()
    if is_truncated.any() and not marks_endings:
        if is_open[-1] and not is_open[:-1].any():
            return False  # The log stops in the middle of its last episode.
        if not stops.look_cut(is_open):
            return True
        raise ModelError(
            "some histories are marked as truncated, but the others all stop at one length or "
            f"date, so they may be cut short too. {CHOOSE}"
        )
    _refuse_single_steps(log, open_rows)
    _refuse_final_state(log, open_rows, are_histories=True)
    if not marks_endings and not stops.look_cut(is_open):
        raise ModelError(
            f"the histories stop at different times, after {stops.lengths.min():,} to "
            f"{stops.lengths.max():,} steps, and the log does not say whether they end there, as "
            f"when a customer leaves. {CHOOSE}"
        )
    _refuse_final_action_or_amount(log, open_rows)
    return False


def _ending_at_limit(log: Logged, stops: Stops, ended: Flags) -> Flags:
    """Flag the histories at a limit, if they all end there and their states do not explain it."""
    is_over = ended | log.reaches_terminal
    at_limit = np.zeros(len(stops.last_step), bool)
    for clock in stops.clocks:
        rows = stops.last_step[clock.at_limit]
        if len(rows) and is_over[rows].all() and _chance_of_ending(log, is_over, rows) < _BY_CHANCE:
            at_limit |= clock.at_limit | stops.out_of_budget
    return at_limit


def _chance_of_ending(log: Logged, is_over: Flags, rows: Ints) -> float:
    """Return the chance that all `rows` end, going by the other tries of their states and actions.

    A row may be sure to end if its pair was tried nowhere else, as when the state holds the stage,
    or if it leads to a state in which nothing is ever done.
    """
    others = log.is_step & ~_flags_at(rows, len(is_over))
    tries = np.bincount(log.pair, others)
    endings = np.bincount(log.pair, others & is_over)
    usual_rate = (endings.sum() + 1) / (tries.sum() + 2)
    rates = np.where(tries > 0, (endings + usual_rate) / (tries + 1), 1)
    chances = np.sort(rates[log.pair[rows[~log.reaches_unplayed[rows]]]])
    if endings.any():
        # The longest history has to end too, so the first of them is no evidence.
        chances = chances[1:]
    return float(np.prod(chances))


def _step_limit_error(stops: Stops, at_limit: Flags) -> ModelError:
    lengths = stops.lengths[at_limit]
    length = lengths.max()
    is_fixed_length = (lengths[:-1] == length).all()
    where = f"reaches {length:,} steps" if is_fixed_length else "lasts until the log stops"
    return ModelError(
        f"every history that {where} is marked as ending there, though its state does not show "
        "why. Say --last-step continues if that is only a limit on the record, or --last-step ends "
        'if nothing follows it (in Python, last_step="continues")'
    )


def _refuse_single_steps(log: Logged, is_open: Flags) -> None:
    if is_open[log.is_step].all():
        raise ModelError(
            f"every history has one step, and the log does not say if it ends there. {CHOOSE}"
        )


def _refuse_final_state(log: Logged, is_open: Flags, are_histories: bool) -> None:
    """Refuse a state that histories stop in and never go on from, too often for chance."""
    reached = np.where(log.next_state == BLANK, log.state, log.next_state)
    goes_on = log.is_step & (~is_open | (log.next_state != BLANK))
    is_left = np.bincount(log.state[goes_on], minlength=len(log.states)) > 0
    is_final = is_open & ~is_left[reached]
    counts = np.bincount(reached[is_final], minlength=len(log.states))
    share = np.mean(is_open[log.is_step])
    is_unlikely = share ** counts.max() * np.count_nonzero(counts) < _BY_CHANCE
    is_usual = are_histories and counts.max() >= max(np.count_nonzero(is_open) / 2, 2)
    if counts.any() and (is_unlikely or is_usual):
        label = log.states[int(counts.argmax())]
        hint = f"If it ends there, say --terminal {shlex.quote(printed(label))}. "
        raise _only_at_stops(f"state {in_prose(label)}", counts.max(), hint)


def _refuse_final_action_or_amount(log: Logged, is_open: Flags) -> None:
    """Refuse an action or an amount that is seen only in last rows, too often for chance.

    If a cut has nothing to do with what happened, a value that occurs k times is always in a last
    row with the chance q^k, where q is the share of such rows.
    """
    is_last = is_open[log.is_step]
    features = {"action": (log.action[log.is_step], list(map(in_prose, log.actions)))}
    for name, column in log.amounts.items():
        amounts, codes = np.unique(column[log.is_step], return_inverse=True)
        if len(amounts) <= _FEW_AMOUNTS:
            features[name] = codes, [f"{amount:g}" for amount in amounts]
    for noun, (codes, names) in features.items():
        seen = np.bincount(codes)
        only_last = np.where(np.bincount(codes, ~is_last) > 0, 0, seen)
        if np.mean(is_last) ** only_last.max() * np.count_nonzero(seen) < _BY_CHANCE:
            raise _only_at_stops(f"{noun} {names[only_last.argmax()]}", only_last.max())


def _only_at_stops(what: str, times: int, hint: str = "") -> ModelError:
    return ModelError(
        f"the {what} occurs only where a history stops ({times:,} times), and the log does not "
        f"say whether that is an ending. {hint}{CHOOSE}"
    )
