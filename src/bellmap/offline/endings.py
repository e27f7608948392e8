"""Telling whether a history ends where it stops, or only its record is cut.

The two values can differ several times over, so a log that could mean either is refused. A stop is
*unmarked* if it is neither terminated nor truncated, and reaches no terminal state. The first of
these cases that applies says what all the unmarked stops are.

    Case                                                    The unmarked stops are
    ----                                                    ----------------------
    The user gives `last_step`                              endings or cuts, as the user says
    The log has a column terminated                         cuts
    Some rows are truncated, and none is terminal:
        if only the log's last history is unmarked          cuts
        if the unmarked stops look cut too                  refused
        otherwise                                           endings
    The stops look like endings, by their contents          refused
    Other histories reach a terminal state                  cuts
    The stops look cut (see `stops`)                        cuts
    Otherwise                                               refused

Stops look like endings if every history has one step, or if some state, action or amount occurs
only there.

A marked ending can mislead too, since many programs set `done` at a step limit. So endings that all
fall at a limit, and that their states do not explain, are refused unless the log marks some of them
as truncated too, or the user gives `last_step`.
"""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from bellmap._util.arrays import Flags, Ints
from bellmap._util.errors import ModelError
from bellmap._util.spelling import in_prose, label_text
from bellmap.offline.log_rows import LogRows
from bellmap.offline.stops import Stops
from bellmap.sources.table.cells import BLANK

LastStep = Literal["ends", "continues"] | None

# The significance level of the tests here: the chance that one of them asks about a coincidence.
# A higher level would ask needlessly more often, and a lower one would miss endings in small logs.
_SIGNIFICANCE = 0.01
# A column with more distinct amounts than this is a measurement, and not a set of fixed payments of
# which one might signal an ending.
_MAX_FIXED_AMOUNTS = 50
# How the user can settle what a stop means.
LAST_STEP_ADVICE = (
    "Say --last-step ends if every history ends with its last row, or --last-step continues if "
    'the records only stop (in Python, last_step="ends"); or add a column terminated that marks '
    "the true endings"
)


@dataclass(frozen=True, eq=False)
class Endings:
    """How a log's histories end."""

    ended: Flags
    """For each row, whether its history ends with it, other than by reaching a terminal state."""
    is_hidden_by_limit: Flags
    """For each row, whether a mark at a step limit hides if it would have ended anyway."""
    end_at_limit: bool = False
    """Whether the user says that histories truly end at a limit that their states do not show."""
    note: str | None = None
    """What to tell the user about how the stops were read."""


def endings_of_lone_rows(rows: LogRows, last_step: LastStep) -> Flags:
    """Flag the endings among rows that stand alone.

    Such rows have no stops. All that suggests an ending is a next state in which nothing is done.
    """
    is_marked = rows.terminated | rows.truncated | rows.reaches_terminal
    is_unmarked_stop = rows.reaches_unplayed & ~is_marked
    if last_step == "ends":
        return rows.terminated | is_unmarked_stop
    if last_step is None and not rows.has_terminated_column and is_unmarked_stop.any():
        _refuse_single_steps(rows, is_unmarked_stop)
        _refuse_final_state(rows, is_unmarked_stop, has_histories=False)
    return rows.terminated


def endings_of_histories(rows: LogRows, stops: Stops, last_step: LastStep) -> Endings:
    """Settle which histories end, by the cases at the top of this module."""
    # These flags are for each history. Its mark may be on its last step, or an idle row after it.
    is_truncated = rows.truncated[stops.last_step] | rows.truncated[stops.last_row]
    history_ends = rows.terminated[stops.last_step] | rows.terminated[stops.last_row]
    is_unmarked = ~(history_ends | is_truncated | rows.reaches_terminal[stops.last_step])

    note = None
    must_infer = last_step is None and not rows.has_terminated_column and is_unmarked.any()
    if last_step == "ends":
        history_ends |= is_unmarked
    elif must_infer and _do_unmarked_histories_end(rows, stops, is_unmarked, is_truncated):
        history_ends |= is_unmarked
        note = "the histories that are not marked as truncated end with their last rows"

    ended = _flag_rows(rows, stops.last_step[history_ends])
    ended |= rows.terminated & rows.in_terminal
    at_limit = _histories_ending_at_limit(rows, stops, ended)
    if not at_limit.any():
        return Endings(ended, is_hidden_by_limit=np.zeros(len(ended), bool), note=note)
    if last_step is None and not is_truncated[at_limit].any():
        raise _step_limit_error(stops, at_limit)
    return _endings_with_limit(stops, ended, at_limit, end_at_limit=last_step == "ends")


def _endings_with_limit(stops: Stops, ended: Flags, at_limit: Flags, end_at_limit: bool) -> Endings:
    """Keep the endings of the histories `at_limit`, or else turn them into cuts, in `ended`."""
    is_hidden = np.zeros(len(ended), bool)
    if end_at_limit:
        note = (
            "histories end at a limit that their states do not show, so the advice is the same "
            "however little time is left"
        )
        return Endings(ended, is_hidden, end_at_limit=True, note=note)

    steps_at_limit = stops.last_step[at_limit]
    ended[steps_at_limit] = False
    # If other steps truly end, the mark at the limit hides which of these did.
    if ended[stops.last_step].any():
        is_hidden[steps_at_limit] = True
    return Endings(ended, is_hidden, note="the endings at the limit only cut their histories short")


def _flag_rows(rows: LogRows, row_numbers: Ints) -> Flags:
    """Return, for each row, whether it is among `row_numbers`."""
    flags = np.zeros(len(rows.state), bool)
    flags[row_numbers] = True
    return flags


def _do_unmarked_histories_end(
    rows: LogRows, stops: Stops, is_unmarked: Flags, is_truncated: Flags
) -> bool:
    """Tell what the unmarked stops mean in a log without a column terminated, or refuse it.

    The flags are for each history.
    """
    marks_endings = rows.reaches_terminal.any()
    if is_truncated.any() and not marks_endings:
        if is_unmarked[-1] and not is_unmarked[:-1].any():
            # The log stops in the middle of its last episode.
            return False
        if stops.look_cut(is_unmarked):
            raise ModelError(
                "some histories are marked as truncated, but the others all stop at one length or "
                f"date, so they may be cut short too. {LAST_STEP_ADVICE}"
            )
        return True

    is_unmarked_stop = _flag_rows(rows, stops.last_step[is_unmarked])
    _refuse_single_steps(rows, is_unmarked_stop)
    _refuse_final_state(rows, is_unmarked_stop, has_histories=True)
    if not marks_endings and not stops.look_cut(is_unmarked):
        raise ModelError(
            f"the histories stop at different times, after {stops.lengths.min():,} to "
            f"{stops.lengths.max():,} steps, and the log does not say whether they end there, as "
            f"when a customer leaves. {LAST_STEP_ADVICE}"
        )
    _refuse_final_action_or_amount(rows, is_unmarked_stop)
    return False


def _histories_ending_at_limit(rows: LogRows, stops: Stops, ended: Flags) -> Flags:
    """Flag the histories at a limit, if they all end there and their states do not explain it."""
    is_ending = ended | rows.reaches_terminal
    at_limit = np.zeros(len(stops.last_step), bool)
    for clock in stops.clocks:
        last_steps = stops.last_step[clock.at_limit]
        if len(last_steps) == 0 or not is_ending[last_steps].all():
            continue
        if _chance_that_all_end(rows, is_ending, last_steps) < _SIGNIFICANCE:
            at_limit |= clock.at_limit | stops.out_of_budget
    return at_limit


def _chance_that_all_end(rows: LogRows, is_ending: Flags, last_steps: Ints) -> float:
    """Return the chance that all `last_steps` end, going by the other tries of their pairs.

    A pair ends at the rate (endings + r) / (tries + 1), where r is the rate of the whole log by
    Laplace's rule of succession. A step may be sure to end if its pair was tried nowhere else, as
    when the state holds the stage, or if it leads to a state in which nothing is ever done.
    """
    is_other_step = rows.is_step & ~_flag_rows(rows, last_steps)
    tries = rows.count_by_pair(is_other_step)
    endings = rows.count_by_pair(is_other_step & is_ending)
    overall_rate = (endings.sum() + 1) / (tries.sum() + 2)
    pair_rates = np.where(tries > 0, (endings + overall_rate) / (tries + 1), 1)

    unexplained_steps = last_steps[~rows.reaches_unplayed[last_steps]]
    chances = np.sort(pair_rates[rows.pair[unexplained_steps]])
    if endings.any():
        # The longest history has to end too, so one ending is no evidence. The least likely goes.
        chances = chances[1:]
    return float(np.prod(chances))


def _step_limit_error(stops: Stops, at_limit: Flags) -> ModelError:
    """Return the error that asks whether the endings of the histories `at_limit` are true."""
    lengths = stops.lengths[at_limit]
    longest = lengths.max()
    # The last history may be shorter, if a budget of steps ran out in it.
    if (lengths[:-1] == longest).all():
        reaches_limit = f"reaches {longest:,} steps"
    else:
        reaches_limit = "lasts until the log stops"
    return ModelError(
        f"every history that {reaches_limit} is marked as ending there, though its state does not "
        "show why. Say --last-step continues if that is only a limit on the record, or --last-step "
        'ends if nothing follows it (in Python, last_step="continues")'
    )


def _refuse_single_steps(rows: LogRows, is_unmarked_stop: Flags) -> None:
    if is_unmarked_stop[rows.is_step].all():
        raise ModelError(
            "every history has one step, and the log does not say if it ends there. "
            f"{LAST_STEP_ADVICE}"
        )


def _is_significant(stop_share: float, n_occurrences: int, n_candidates: int) -> bool:
    """Whether a value that occurs only at stops does so too often for chance.

    If cuts have nothing to do with what happened, a value that occurs k times is always at a stop
    with the chance q^k, where q is the share of steps that are stops. That is multiplied by the
    number of values which could have been singled out (Bonferroni's correction).
    """
    return stop_share**n_occurrences * n_candidates < _SIGNIFICANCE


def _refuse_final_state(rows: LogRows, is_unmarked_stop: Flags, has_histories: bool) -> None:
    """Refuse a state that histories stop in and never go on from, which may be terminal.

    It is refused if that is too frequent for chance, or if at least two histories, and at least
    half of the unmarked ones, stop there.
    """
    has_next_state = rows.next_state != BLANK
    last_known_state = np.where(has_next_state, rows.next_state, rows.state)
    is_ever_left = rows.states_among(rows.is_step & (has_next_state | ~is_unmarked_stop))
    stops_in_final_state = is_unmarked_stop & ~is_ever_left[last_known_state]
    stop_counts = np.bincount(last_known_state[stops_in_final_state], minlength=len(rows.states))
    if not stop_counts.any():
        return

    most_stops = stop_counts.max()
    stop_share = float(np.mean(is_unmarked_stop[rows.is_step]))
    is_significant = _is_significant(stop_share, most_stops, int(np.count_nonzero(stop_counts)))
    is_usual_stop = has_histories and most_stops >= max(np.count_nonzero(is_unmarked_stop) / 2, 2)
    if is_significant or is_usual_stop:
        label = rows.states[int(stop_counts.argmax())]
        advice = f"If it ends there, say --terminal {shlex.quote(label_text(label))}. "
        raise _only_at_stops_error(f"state {in_prose(label)}", most_stops, advice)


def _refuse_final_action_or_amount(rows: LogRows, is_unmarked_stop: Flags) -> None:
    """Refuse an action or an amount that is seen only at stops, too often for chance."""
    # For the action and each column of amounts: a code for each step, and a text for each code.
    features: dict[str, tuple[Ints, Sequence[str]]] = {}
    features["action"] = rows.action[rows.is_step], list(map(in_prose, rows.actions))
    for name, amounts in rows.amounts.items():
        distinct_amounts, codes = np.unique(amounts[rows.is_step], return_inverse=True)
        if len(distinct_amounts) <= _MAX_FIXED_AMOUNTS:
            features[name] = codes, [f"{amount:g}" for amount in distinct_amounts]

    step_is_stop = is_unmarked_stop[rows.is_step]
    stop_share = float(np.mean(step_is_stop))
    for name, (step_codes, texts) in features.items():
        occurrences = np.bincount(step_codes)
        occurs_elsewhere = np.bincount(step_codes, weights=~step_is_stop) > 0
        only_at_stops = np.where(occurs_elsewhere, 0, occurrences)
        most_stops = only_at_stops.max()
        if _is_significant(stop_share, most_stops, int(np.count_nonzero(occurrences))):
            text = texts[int(only_at_stops.argmax())]
            raise _only_at_stops_error(f"{name} {text}", most_stops)


def _only_at_stops_error(subject: str, n_stops: int, advice: str = "") -> ModelError:
    return ModelError(
        f"the {subject} occurs only where a history stops ({n_stops:,} times), and the log does "
        f"not say whether that is an ending. {advice}{LAST_STEP_ADVICE}"
    )
