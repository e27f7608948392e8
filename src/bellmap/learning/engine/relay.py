"""The scheme and the rule that pass everything on to an agent in Python.

The scheme's memory is the `Channel` to that agent. `learning/python_agent.py` has the other end.
"""

from bellmap._util.jit import inlined
from bellmap.learning.engine.callback import CallbackRequest, Channel, ask
from bellmap.learning.rules.learner_state import LearnerState, Step


@inlined
def choose(learner: LearnerState, state: int) -> int:
    """Ask the agent for a pair of `state`. The answer is negative if the agent has failed."""
    channel: Channel = learner.scheme_memory
    channel.message.state = state
    return ask(channel, CallbackRequest.ACT)


@inlined
def update(learner: LearnerState, step: Step) -> None:
    """Have the agent learn from a step. If it fails, the next `choose` stops the loop."""
    channel: Channel = learner.scheme_memory
    message = channel.message
    message.state = step.state
    message.pair = step.pair
    message.reward = step.reward
    message.next_state = step.next_state
    message.terminated = step.terminated
    ask(channel, CallbackRequest.LEARN)
