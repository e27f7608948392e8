"""The rule and the scheme that pass everything on to an agent in Python."""

from bellmap._util.jit import inlined
from bellmap.learning.engine.callback import ANSWER, Channel
from bellmap.learning.rules.learner_state import LearnerState, Step


@inlined
def choose(learner: LearnerState, state: int) -> int:
    """Ask for a pair of `state`. The answer is negative if the agent has failed."""
    channel: Channel = learner.scheme_memory
    channel.mailbox[ANSWER] = -1
    channel.ask(state)
    return int(channel.mailbox[ANSWER])


@inlined
def update(learner: LearnerState, step: Step) -> None:
    """Leave a step in the mailbox, after the place of the answer, and say so with a -1."""
    channel: Channel = learner.scheme_memory
    mailbox = channel.mailbox
    mailbox[1], mailbox[2], mailbox[3] = step.state, step.pair, step.reward
    mailbox[4], mailbox[5] = step.next_state, step.terminated
    channel.ask(-1)
