"""`grade`: audit every Q-table and policy in a folder."""

import codecs
import os
from collections.abc import Callable
from functools import partial

import numpy as np

from bellmap._util.errors import BellmapError, require_flag
from bellmap._util.files import PathLike, expand_user
from bellmap._util.keywords import with_keyword_hints
from bellmap._util.progress import Progress
from bellmap._util.spelling import escape_controls
from bellmap._util.threads import using_threads
from bellmap.analysis.action_order import likelier_order
from bellmap.analysis.audit import Auditor, refuse_estimate, task_difference
from bellmap.analysis.grading.feedback import feedback_on, is_mistake
from bellmap.analysis.grading.folder import is_earlier_output, paths_in
from bellmap.model.mdp import MDP, require_model
from bellmap.results.audit import Audit, Cause
from bellmap.results.grades import NOT_GRADED, GradedFile, Grades, Kind
from bellmap.results.result import Result
from bellmap.results.run import Run
from bellmap.sources.policies.order import Actions, order_as_text, order_of
from bellmap.sources.policies.policy import Policy
from bellmap.sources.policies.submission import Submission, read_submission


@with_keyword_hints
def grade(
    mdp: MDP,
    folder: PathLike,
    *,
    actions: Actions = None,
    negated: bool = False,
    encoding: str | None = None,
    threads: int | None = None,
) -> Grades:
    """Audit every Q-table, policy and saved result in a folder, and write feedback on each.

    A file with a number for each state and action is a Q-table, unless those are probabilities that
    sum to 1 in every state. Any other file is a policy. A file that cannot be graded gets a row
    with the reason. Nothing is run or unpickled, and links are not followed.

    Args:
        mdp: The model on which the submissions are graded.
        folder: The submissions, which may be in subfolders. Hidden files and other system clutter
            are left out, as are the model's own files and the marks of an earlier grading.
        actions: What columns and numbers stand for, in the files that do not name their actions.
        negated: Whether the Q-tables hold the model's costs as negative rewards.
        encoding: The encoding of the files that are not Unicode, such as "cp1251".
        threads: The most threads to use, as for `solve`.

    Returns:
        `Grades`, with a row for each file.

    Raises:
        BellmapError: If the folder is missing or holds no submission, or if `actions` does not
            list each action once.
        ModelError: If the model's objective has no answer.

    Example:
        >>> import pathlib, tempfile
        >>> import numpy as np
        >>> import bellmap as bm
        >>> lake = bm.load("FrozenLake-v1", gamma=0.99)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     np.save(pathlib.Path(folder, "ana.npy"), bm.solve(lake).Q)
        ...     np.save(pathlib.Path(folder, "ben.npy"), bm.solve(lake.replace(gamma=0.9)).Q)
        ...     grades = bm.grade(lake, folder)
        >>> [(row.file, row.cause) for row in grades.rows]
        [('ana.npy', None), ('ben.npy', 'gamma')]
    """
    require_model(mdp, "grade")
    # A wrong option is the teacher's mistake, and must not turn up in the students' rows.
    order_of(mdp.space, actions)
    negated = require_flag("negated", negated)
    if encoding is not None:
        _require_encoding(encoding)
    folder = expand_user(folder)
    paths = paths_in(folder)
    model_paths = [path for path in (mdp.path, *mdp.side_paths) if path is not None]
    model_locations = {path.resolve() for path in model_paths}
    location = folder.resolve()

    rows = []
    left_out = []
    input_paths = list(model_paths)
    with using_threads(threads, mdp.space.n_pairs):
        auditor = Auditor(mdp)
        read = partial(
            read_submission,
            mdp,
            reachable=auditor.truth.reachable,
            actions=actions,
            negated=negated,
            encoding=encoding,
        )
        with Progress("Grading") as progress:
            for n_done, path in enumerate(paths):
                progress.update(n_done / len(paths))
                relative_path = path.relative_to(folder)
                file = escape_controls(relative_path.as_posix())
                if location / relative_path in model_locations:
                    left_out.append(file)
                    continue
                row = _row_or_reason(auditor, file, partial(read, path), actions)
                if row.kind == "unreadable" and is_earlier_output(path):
                    left_out.append(file)
                    continue
                rows.append(row)
                # Unlike `Path.exists`, this does not raise for a link to a forbidden place.
                if os.path.exists(path):  # noqa: PTH110
                    input_paths.append(location / relative_path)
    if not rows:
        raise BellmapError(f"{folder} holds no submission")
    optimal = auditor.truth.solution
    return Grades(
        mdp.name,
        mdp.objective,
        optimal.start_value,
        optimal.converged,
        tuple(rows),
        tuple(left_out),
        tuple(input_paths),
    )


def _require_encoding(encoding: str) -> None:
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise BellmapError(f"there is no encoding {encoding!r}; one is cp1251") from None


def _row_or_reason(
    auditor: Auditor, file: str, read: Callable[[], Submission], actions: Actions
) -> GradedFile:
    """Grade one file, or say why that failed, whatever the failure is."""
    try:
        return _graded_row(auditor, file, read(), actions)
    except BellmapError as error:
        reason = str(error)
    except OSError as error:
        reason = f"it could not be opened: {error.strerror}"
    except Exception as error:  # A damaged file can fail in any library, in any way.
        reason = (
            f"reading it failed ({type(error).__name__}). "
            "Save the table again, with numpy.save or as a CSV file"
        )
    # A reason may end in a question, such as "is it transposed?"
    feedback = f"{NOT_GRADED}: {reason}.".replace("?.", "?")
    return GradedFile(file, "unreadable", escape_controls(feedback))


def _graded_row(
    auditor: Auditor, file: str, submission: Submission, actions: Actions
) -> GradedFile:
    policy, q_table, result = submission
    if result is not None:
        return _row_of_result(auditor, file, policy, result)
    if q_table is None:
        return _row_of_policy(auditor, file, policy, actions)
    audit = auditor.audit_q_table(policy, q_table, actions, offers_options=False)
    return _row(file, "q-table", audit, audit.cause, audit.diagnosis)


def _row_of_policy(auditor: Auditor, file: str, policy: Policy, actions: Actions) -> GradedFile:
    """Grade a policy as given, even if its actions seem to be numbered in another order."""
    space = auditor.mdp.space
    audit = auditor.audit_policy(policy)
    order = likelier_order(auditor.mdp, policy, audit.optimal, audit.loss)
    if order is None:
        return _row(file, "policy", audit)
    likelier = order_as_text(space, order).replace(",", ", ")
    expected = order_as_text(space, order_of(space, actions)).replace(",", ", ")
    diagnosis = (
        f"The actions seem to be numbered in the order {likelier}, since the policy is far better "
        f"when it is read so. Number them in the order {expected}, or write their names."
    )
    return _row(file, "policy", audit, "action-order", diagnosis)


def _row_of_result(auditor: Auditor, file: str, policy: Policy, result: Result) -> GradedFile:
    """Grade a saved result. If it was made for another task, grade only what it plays."""
    mdp = auditor.mdp
    refuse_estimate(mdp, result)
    difference = task_difference(mdp, result.table)
    if difference:
        has_other_gamma = result.objective.gamma != mdp.gamma
        remark = f"Only the policy was graded, since {difference}. Use the model that was set."
        cause: Cause | None = "gamma" if has_other_gamma else None
        return _row(file, "saved result", auditor.audit_policy(policy), cause, remark)
    if isinstance(result, Run):
        audit = auditor.audit_learner(policy, result)
    else:
        audit = auditor.audit_policy(policy)
    diagnosis = audit.diagnosis
    if result.table.is_from_shaping_of(mdp):
        diagnosis = "It comes from shaped rewards, and only its policy was graded, on the original."
    return _row(file, "saved result", audit, audit.cause, diagnosis)


def _row(
    file: str, kind: Kind, audit: Audit, cause: Cause | None = None, diagnosis: str | None = None
) -> GradedFile:
    return GradedFile(
        file,
        kind,
        escape_controls(feedback_on(audit, diagnosis, is_mistake(cause))),
        loss=audit.loss,
        relative_loss=audit.relative_loss,
        policy_value=audit.policy_value,
        n_wrong_states=int(np.count_nonzero(audit.wrong & audit.reachable)),
        value_error=audit.value_error,
        cause=cause,
        audit=audit,
    )
