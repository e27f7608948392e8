"""Policies and Q-tables, from the many forms in which users hold them.

Every form ends as a `policy.Policy`, which has the probability pi(a | s) of each of a model's
pairs. A Q-table first becomes a `q_table.QTable`, and its policy is the greedy one. A table that
seems to be meant for other states is refused, since it would get a plausible but wrong grade.

Words
-----
position
    The number, from 0, of a state or an action in the model, or of a column in a table.
choice
    What a policy plays in one state: an action, a mapping from actions to probabilities, or None.
order
    The action that each unnamed column, or each action's number, stands for. See `order`.
stray
    A key or a row for something that is no state, such as a wall or a bust hand of Blackjack.

Ways in
-------
`policy.policy_of` takes a policy in Python, and hands it on by its type:

    a solution, run or agent        `other_tables`, with `positions` and `negated`
    an object with `predict`        `predicting`
    "uniform"                       `policy` itself
    a drawing of a map              `drawn`
    a DataFrame, or a file's cells  `policy_table`, with `state_columns` and `matrix`
    a list or an array              `entries`
    a mapping or a function         `choices`, in which most of the others end too; and `by_stage`

`q_table.QTable.of` takes Q-values in Python: an array or a mapping itself, and a DataFrame or a
file's cells through `matrix`. `q_stages` first splits values that differ by stage.

`files.read_policy` and `files.read_q` turn a file into one of those forms, and pass it on. JSON
goes through `from_json`. The module `in_bulk` is the fast path for large policies, and `observed`
knows the tables that are kept by a map's cell or by a hand of Blackjack, and not by state.
`submission.read_submission` reads a file that may hold either, and tells which by its content.

Where each refusal is made
--------------------------
1. Opening a file.
   - `bellmap.parsing`: it is missing, too large, not text or not valid JSON; or no row is a header
     or data.
   - `files`: it is in another format, a .npy file holds no plain array, or a saved result is given
     as a Q-table.

2. Finding the states and the actions.
   - `from_json`: the document is no object or list, two keys name one state, a key is not a state
     and an action, or a plan is malformed.
   - `state_columns`: only some of the state's variables have a column.
   - `policy_table`: no column holds the states, none or two hold the actions, a table without a
     header has no known shape, or a state has two actions.
   - `matrix`: the header does not name every action, or a row has an unknown action or is repeated.
   - `parsing.cell_grid`: a cell is not a number.
   - `drawn`: the text is no drawing, or has another size than the map.
   - `observed.find_state`: a key is no state, and is not a stray either.
   - `order`: `actions` does not list each action once.

3. Matching the model.
   - `entries`: a list or one of its rows has the wrong length.
   - `q_table`: the shape is wrong, a state is listed twice, a pair has no value, or an action that
     is left out would be played.
   - `misplaced`, with `places`: too many keys are strays, or the rows seem to be numbered in
     another way than the states.
   - `positions`: a run was learned on the environment of another model.
   - `predicting`: the agent observes something else, or answers with no action.
   - `policy`, `other_tables`: a plan is for another horizon.
   - `policy`: the object is no policy, or `actions` is given for a table that names its own.

4. Checking each state's choice.
   - `choices`: a state is listed twice or has no action, it lacks the chosen action, or its
     probabilities do not sum to 1.

One refusal needs the model to be solved, so `bellmap.analysis` makes it: that a policy's actions
seem to be in another order. An audit does not refuse a Q-table for its signs, for the order of its
actions, or for rows that are swapped for columns. It grades the table, and names the mistake.
"""
