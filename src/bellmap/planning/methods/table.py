"""The methods, by the names that users call them."""

from bellmap.planning.answer import Method
from bellmap.planning.methods import value_iteration
from bellmap.planning.methods.auto import auto
from bellmap.planning.methods.linear_program import linear_program
from bellmap.planning.methods.policy_iteration import policy_iteration

METHODS: dict[str, Method] = {
    "auto": auto,
    "value-iteration": value_iteration.value_iteration,
    "gauss-seidel": value_iteration.gauss_seidel,
    "policy-iteration": policy_iteration,
    "modified-policy-iteration": value_iteration.modified_policy_iteration,
    "linear-program": linear_program,
}
# These solve a policy's equations, which at gamma 1 needs a problem without endless cycles.
NEEDING_PROPER = frozenset({"policy-iteration"})
