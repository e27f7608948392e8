"""Reading a file that may hold a Q-table, a policy or a saved result, as a student hands it in.

A file with a number for each state and action is a Q-table, unless those numbers say what to play.
Any other file is a policy. Nothing in a file is run or unpickled.
"""

import re
import zipfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bellmap._util.arrays import Flags
from bellmap._util.errors import BellmapError
from bellmap._util.spelling import escape_controls
from bellmap.model.mdp import MDP
from bellmap.parsing.formats import is_saved_result
from bellmap.results.audit import Audit
from bellmap.results.result import Result
from bellmap.sources.policies.files import q_table_of, read_policy
from bellmap.sources.policies.order import Actions
from bellmap.sources.policies.policy import Policy, policy_of
from bellmap.sources.policies.q_table import QTable
from bellmap.storage.archive import open_result

_HOW_TO_HAND_IN = "Hand in the table itself, as numpy.save('q.npy', Q) writes it, or as a CSV file"
_UNREAD_FORMATS = {
    "a pickle, which is never opened since it can run code": ".pkl .pickle .p .joblib .pt .pth",
    "a program, which is never run": ".py .pyc .ipynb .m .r .jl .sh .exe",
    "an archive, which is not unpacked": ".zip .tar .gz .tgz .7z .rar",
    "a document": ".pdf .doc .docx .odt .rtf .pptx .html .htm .tex",
    "a picture or a video": ".png .jpg .jpeg .gif .svg .mp4",
}

# One huge file must not hold up a class. These limits are many times what any table of the model
# takes, even as indented JSON.
_BASE_BYTES = 2_000_000
_BYTES_PER_PAIR = 400
# A workbook or a saved run holds more than its table, such as pictures or snapshots.
_ARCHIVE_FACTOR = 20
# Probabilities that were rounded to two decimals sum to 1 within this.
_SUM_SLACK = 0.021
# A listed action counts as greedy if it is within this share of the largest Q-value of the best.
_TIE_RTOL = 1e-6
# A reason may quote a file, and is cut to this many characters.
_LONGEST_REASON = 300
# So `find_grid` begins its refusal if a file is nothing like the table that was looked for.
_NO_TABLE_FOUND = "it has neither a header"
# The line with which `list_problems` begins.
_PROBLEM_COUNT = re.compile(r"[\d,]+ problems:\n")


class Submission(NamedTuple):
    """The policy that a file plays, and the Q-table or the result that it comes from, if any."""

    policy: Policy
    q_table: QTable | None = None
    result: Result | None = None


def read_submission(
    mdp: MDP, path: Path, reachable: Flags, actions: Actions, negated: bool, encoding: str | None
) -> Submission:
    """Read a file. `actions` and `negated` apply where they can, and are otherwise passed over.

    `reachable` flags the states in which an episode can act. A refusal is one line that
    a student may be shown, so it never gives the file's folder.
    """
    try:
        _check_file(mdp, path)
        if path.suffix.lower() == ".npz" and is_saved_result(path):
            return _read_saved_result(mdp, path)
    except BellmapError as error:
        raise BellmapError(_reason(error, path)) from None

    q_reason = None
    try:
        q_table = q_table_of(mdp, path, negated, encoding, allow_swapped=True)
        policy = policy_of(mdp, q_table, None if q_table.order else actions)
    except BellmapError as error:
        q_reason = _reason(error, path)
    else:
        holds_probabilities = _holds_probabilities(q_table, reachable, negated)
        if not holds_probabilities and not _lists_states_and_actions(q_table, negated):
            listed = _other_listed_policy(mdp, path, encoding, q_table, policy)
            return Submission(policy, q_table) if listed is None else Submission(listed)

    try:
        policy = read_policy(mdp, path, encoding=encoding)
        return Submission(policy_of(mdp, policy, actions if policy.reread else None))
    except BellmapError as error:
        policy_reason = _reason(error, path)
    if q_reason is None or q_reason == policy_reason or q_reason.startswith(_NO_TABLE_FOUND):
        raise BellmapError(policy_reason)
    raise BellmapError(
        f"it is neither a Q-table nor a policy for this model. As a Q-table: {q_reason}. "
        f"As a policy: {policy_reason}"
    )


def _check_file(mdp: MDP, path: Path) -> None:
    """Refuse a file for its type or its size, before anything is read from it."""
    if path.is_symlink():
        raise BellmapError("it is a link, and links are not followed. Hand in the file itself")
    if path.is_dir():
        raise BellmapError(f"it is a folder in which no file was found. {_HOW_TO_HAND_IN}")
    if not path.is_file():
        raise BellmapError(f"it is not an ordinary file. {_HOW_TO_HAND_IN}")
    for description, suffixes in _UNREAD_FORMATS.items():
        if path.suffix.lower() in suffixes.split():
            raise BellmapError(f"it is {description}. {_HOW_TO_HAND_IN}")

    size = unpacked_size(path)
    if size == 0:
        raise BellmapError(f"it is empty. {_HOW_TO_HAND_IN}")
    limit = _BASE_BYTES + _BYTES_PER_PAIR * mdp.space.n_pairs * (mdp.horizon or 1)
    if zipfile.is_zipfile(path):
        limit *= _ARCHIVE_FACTOR
    if size > limit:
        raise BellmapError(
            f"it holds {size:,} bytes, far more than a table of {mdp.n_states:,} states x "
            f"{mdp.n_actions:,} actions takes. {_HOW_TO_HAND_IN}"
        )


def unpacked_size(path: Path) -> int:
    """Return a file's size in bytes, or that of its contents if it is a zip and they are larger."""
    size = path.stat().st_size
    if not zipfile.is_zipfile(path):
        return size
    with zipfile.ZipFile(path) as archive:
        return max(size, sum(member.file_size for member in archive.infolist()))


def _read_saved_result(mdp: MDP, path: Path) -> Submission:
    result = open_result(path)
    if isinstance(result, Audit):
        result = result.played if result.run is None else result.run
    if not isinstance(result, Result):
        raise BellmapError(f"it is a saved {type(result).__name__}, which holds no policy")
    return Submission(policy_of(mdp, result), result=result)


def _other_listed_policy(
    mdp: MDP, path: Path, encoding: str | None, q_table: QTable, greedy: Policy
) -> Policy | None:
    """Return the policy that a file lists beside its Q-values, if it is not greedy for them."""
    if q_table.order is None:
        return None
    try:
        listed = read_policy(mdp, path, encoding=encoding)
    except BellmapError:
        return None
    space = mdp.space
    columns = np.argsort(q_table.order)[space.pair_action]
    tables = [q_table.values] if q_table.by_stage is None else q_table.by_stage
    for stage, values in enumerate(tables):
        q = np.nan_to_num(values[space.pair_state, columns], posinf=0, neginf=0)
        gaps = np.bincount(space.pair_state, (greedy.at(stage) - listed.at(stage)) * q)
        if (np.abs(gaps) > _TIE_RTOL * np.abs(q).max()).any():
            return listed
    return None


def _holds_probabilities(q_table: QTable, reachable: Flags, negated: bool) -> bool:
    """Whether the file's numbers are at least 0, and sum to 1 wherever an episode can act."""
    rows = np.nan_to_num(q_table.values[reachable], posinf=-1)
    if negated:
        rows = -rows
    if not ((rows >= 0) & (rows <= 1)).all():
        return False
    return bool((np.abs(rows.sum(axis=1) - 1) < _SUM_SLACK).all())


def _lists_states_and_actions(q_table: QTable, negated: bool) -> bool:
    """Whether it is two unnamed columns, of the states and then of actions or their numbers."""
    mdp = q_table.mdp
    values = -q_table.values if negated else q_table.values
    if q_table.order is not None or values.shape[1] != 2:
        return False
    states = {mdp.states.match(f"{number:.15g}") for number in values[:, 0]}
    if None in states or len(states) < mdp.n_states:
        return False
    return all(
        number in (0, 1) or mdp.space.find_action(f"{number:.15g}") is not None
        for number in values[:, 1]
    )


def _reason(error: BellmapError, path: Path) -> str:
    """Return the first problem of a refusal, on one line and without the file's folder."""
    message = str(error).removeprefix(f"{path}: ").replace(str(path), path.name)
    message = message.removeprefix(f"{path.name}: ")
    message = message.replace(path.name, escape_controls(path.name))
    first_problem = _PROBLEM_COUNT.sub("", message).strip().partition("\n")[0]
    if len(first_problem) > _LONGEST_REASON:
        first_problem = f"{first_problem[:_LONGEST_REASON]} (and so on)"
    return first_problem.rstrip(".")
