"""The evidence for a cause, and its fix, in a sentence or two."""

import numpy as np

from bellmap._util.errors import ModelError
from bellmap._util.spelling import number
from bellmap.analysis.diagnosis.estimates import Truth
from bellmap.analysis.diagnosis.readings import Reading
from bellmap.analysis.diagnosis.suspects import Suspect
from bellmap.analysis.diagnosis.training import Signs
from bellmap.analysis.loss import evaluate_against, loss_of
from bellmap.model.objective import format_gamma
from bellmap.planning.problem import Problem
from bellmap.results.value_table import ValueTable
from bellmap.sources.policies.order import order_as_text, order_of
from bellmap.sources.policies.policy import policy_of

# A distance below this share of the values' size is written as none.
_EXACT = 1e-5
# Two distances are quoted as evidence only if one is this many times the other.
_TELLING_RATIO = 1.5
_STATE_NAMES = {
    "last state": "state in which an episode ended",
    "first state": "next episode's first state",
}

ONLY_REWARDS = (
    "The values look like those of gamma 0: only the actions that pay have one, and none has been "
    "passed back to the steps before. Add gamma x the next state's value to the target."
)
DIVERGED = (
    "Some values have grown without limit. Check that the step size is at most 1, and that the "
    "update subtracts the old value from the target."
)
EXPLORING_LEARNER = (
    "The learner is on-policy and was still exploring at the end, so its values are those of a "
    "policy that explores. For the optimal values, let epsilon fade to 0, or use q-learning."
)
ONE_STAGE = (
    "Under a horizon the true values change from stage to stage, but one table is played at every "
    "stage. Its values were compared with those of the first."
)
POLICY_AS_VALUES = (
    "The table has a single 1 in each row, so it holds a policy and not its values. Give it as the "
    "policy."
)
UNEXPLAINED = "The values are far from the true ones, but fit none of the usual mistakes."


def describe_suspect(sound: Suspect, suspect: Suspect) -> str:
    """Say what the values look like, how much better that fits, and what to do."""
    truth = sound.backups.estimates.truth
    finding, fix = _finding_and_fix(truth, suspect)
    return f"The values look like {finding}: {_evidence(sound, suspect)}. {fix}."


def _finding_and_fix(truth: Truth, suspect: Suspect) -> tuple[str, str]:
    update = suspect.update
    objective = truth.mdp.objective
    best = "minimum" if objective.minimize else "maximum"
    if suspect.cause == "gamma":
        finding = f"those of gamma {format_gamma(update.gamma)}"
        if objective.average:
            return finding, "The model is graded by average reward, so learn with differential-q"
        finding += f", not {format_gamma(objective.gamma)}"
        if update.gamma == 0:
            return finding, "Add gamma x the next state's value to the target"
        if update.gamma == 1:
            return finding, "Multiply the next state's value by gamma in the target"
        return (
            finding,
            f"Learn with gamma {format_gamma(objective.gamma)}, unless the other was meant",
        )
    if suspect.cause == "no-slip":
        finding = f"those of a world in which every action has its {update.outcomes} outcome"
        return finding, "Learn in the world that is graded, with its slip or other chance left in"
    if suspect.cause == "mean-for-max":
        finding = "those of random play"
        return finding, f"The target needs the {best} of the next state's values, not their mean"
    if suspect.cause == "on-policy":
        finding = f"those of a policy that explores with an epsilon of about {update.epsilon:g}"
        return finding, (
            "That is what SARSA learns, and no mistake if SARSA was meant; for the optimal values, "
            f"let epsilon fade to 0, or take the {best} in the target"
        )
    if suspect.cause == "past-the-end":
        finding = f"those of a target that adds the value of the {_STATE_NAMES[update.after_end]}"
        return finding, "When an episode terminates, the target is the reward alone"
    if suspect.reading.kind == "negated":
        return "those of the worst policy", f"Take the {best} of the next state's values"
    if suspect.cause == "negated":
        finding = f"those of {objective.noun}s with the opposite sign"
        return finding, f"Turn the sign of the {objective.noun} in the target"
    if update.takes_argmax:
        finding = "those of a target that adds the number of the best action"
        return finding, "The target needs that action's value, which is max and not argmax"
    finding = f"those of {objective.noun}s about {number(update.reward_scale, 2)} times as large"
    return finding, f"Check the scale of the {objective.noun}s"


def _evidence(sound: Suspect, suspect: Suspect) -> str:
    """Compare the distances from the two solutions, or else from the two sets of targets."""
    is_greedy = sound.is_telling
    if suspect.distances is not None and sound.distances is not None:
        distance = float(suspect.distances.mean())
        true_distance = float(sound.distances.mean())
        if distance < true_distance / _TELLING_RATIO:
            nearness = f"are {number(distance, 2)} from those"
            if distance < _EXACT * sound.size:
                nearness = "match those"
            return (
                f"on average the best actions' values {nearness}, and are "
                f"{number(true_distance, 2)} from the true ones"
            )
    residual = float(np.abs(suspect.residuals[suspect.is_telling]).mean())
    true_residual = float(np.abs(sound.residuals[is_greedy]).mean())
    if residual < true_residual / _TELLING_RATIO:
        miss = f"miss that Bellman equation by {number(residual, 2)}"
        if residual < _EXACT * sound.size:
            miss = "solve that Bellman equation"
        return f"on average they {miss}, and miss the model's by {number(true_residual, 2)}"
    share = np.mean(suspect.scores > sound.scores) if suspect.backups is sound.backups else 0
    if share > 1 / 2:
        return f"{share:.0%} of them fit that Bellman equation better than the model's"
    return "as a whole they fit that Bellman equation far better than the model's"


def describe_reading(truth: Truth, reading: Reading, takes_options: bool) -> str:
    """Say how a table seems to be laid out, what it would lose if read so, and what to do.

    `takes_options` says that an option of `audit` can make it read the table so.
    """
    mdp = truth.mdp
    if reading.kind == "negated":
        finding = "The values have the opposite sign to the true ones"
        fix = "turn their signs"
        if mdp.objective.minimize:
            finding += ", as if they held the costs as negative rewards"
        if takes_options:
            fix = "give --negated (in Python, negated=True, or pass -Q)"
    elif reading.kind == "transposed":
        finding = "The table seems to be transposed, with the actions first and the states last"
        fix = "put the states first: transpose it, and do not just reshape it"
    elif reading.kind == "by column":
        finding = "The table seems to number the map's cells column by column, not row by row"
        fix = "number the cells row by row, or index the table by (row, col)"
    else:
        assert reading.order is not None
        order = order_as_text(mdp.space, reading.order)
        finding = f"The table's columns seem to be in the order {order.replace(',', ', ')}"
        model_order = order_as_text(mdp.space, order_of(mdp.space, None))
        fix = f"put the actions in the model's order, which is {model_order.replace(',', ', ')}"
        if takes_options:
            fix = f"give --actions {order} (in Python, actions=)"
    purpose = "To grade it that way" if fix.startswith("give --") else "To mend it"
    return f"{finding}{_loss_once_mended(truth, reading)}. {purpose}, {fix}."


def _loss_once_mended(truth: Truth, reading: Reading) -> str:
    mdp = truth.mdp
    space = mdp.space
    values = np.nan_to_num(reading.rows[space.pair_state, space.pair_action], nan=-np.inf)
    policy = policy_of(mdp, ValueTable.greedy(mdp, mdp.objective.sign * values))
    try:
        played = evaluate_against(mdp, Problem.of(mdp), truth.solution, policy)
    except ModelError:
        return ""
    loss = loss_of(truth.solution, played.worth, played.errors)
    return f": read that way, its policy loses {number(loss, 3) if loss else 'nothing'}"


def describe_rescaling(scale: float, shift: float, noun: str) -> str:
    """Say that the values are `scale` x the true ones + `shift`."""
    formula = "the true ones"
    if number(scale, 3) != "1":
        formula = f"{number(scale, 3)} x {formula}"
    if shift:
        formula += f" {'+' if shift > 0 else '-'} {number(abs(shift), 3)}"
    return (
        f"The values are {formula}, which ranks the actions alike, but is not what they are "
        f"worth. Check whether the {noun}s or the table were scaled or shifted."
    )


def describe_training(signs: Signs) -> str:
    """Say which signs of too few steps, or of noise, a table has."""
    if signs.cause == "noisy":
        return (
            f"The values scatter around their targets, typically by {signs.scatter:.0%} of the "
            "spread of a single step's target, so chance decides between actions. Use a smaller "
            "step size, or let it fade."
        )
    if signs.is_unexplored:
        return (
            "The best action is still at its initial value in states where the optimal policy "
            f"spends {signs.unlearned:.0%} of its time. Train for longer, or explore more."
        )
    return (
        f"Of the learned values, {signs.lagging:.0%} are still on their way from the initial value "
        "to their targets. Train for longer, or explore more."
    )
