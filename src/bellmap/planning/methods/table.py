"""The methods, by the names that users call them."""

from bellmap.planning.answer import Method
from bellmap.planning.methods.auto import auto
from bellmap.planning.methods.linear_program import linear_program
from bellmap.planning.methods.policy_iteration import policy_iteration
from bellmap.planning.methods.value_iteration import (
    gauss_seidel,
    modified_policy_iteration,
    value_iteration,
)

METHODS: dict[str, Method] = {
    "auto": auto,
    "value-iteration": value_iteration,
    "gauss-seidel": gauss_seidel,
    "policy-iteration": policy_iteration,
    "modified-policy-iteration": modified_policy_iteration,
    "linear-program": linear_program,
}
# These methods apply under average reward.
AVERAGE_METHODS = "auto", "policy-iteration", "value-iteration", "linear-program"
