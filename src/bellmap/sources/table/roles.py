"""The roles that a table's columns can have. `parsing.headers` lists the headings for each."""

LABEL_ROLES = "state", "action", "next_state"
AMOUNT_ROLES = "reward", "cost"
# These columns give a number for the row's state, and not for its outcome.
PER_STATE_ROLES = "start_probability", "final_value"
# The roles in a transition table, apart from its amounts.
OUTCOME_ROLES = *LABEL_ROLES, "probability", "terminated", *PER_STATE_ROLES
# A transition table may have one of these too. `time_roles` finds their columns.
TIME_ROLES = "stage", "duration", "rate"
# The roles whose cells are numbers on every row. Only a log has a count.
NUMBER_ROLES = "probability", "rate", "duration", "count", *AMOUNT_ROLES
