"""Making a model from a table: a file, a DataFrame or rows.

A table that has two ordinary readings is refused, with a message that says how to settle the doubt.
A few fixed conventions settle the rest: a column of free text is taken for notes, a row behind "# "
for a comment, and 1.500 between commas for 1.5.

Words
-----
pair, outcome
    A pair is a state with one of its actions. An outcome is one thing that can follow a pair: a
    next state, with its probability and amounts.
role
    What a column holds, such as the state or the probability. `roles` lists them.
amount
    A reward, a cost, or any other number that a step pays or uses up.
spare column
    A column that has no role and is not ignored.
position, place
    A position is a column's number, from 0. A place is text for a message, such as "line 7".
list, matrix
    A list has a row for each entry. A matrix has a column for each next state, or each action.

Steps, and what each refuses
----------------------------
`reader.from_table` takes these steps in order. The first step that finds a fault raises, so a
table with several kinds of fault gets the message of the earliest. `offline` reads logs with many
of the same modules.

1. Open the file (`finding.open_table_file`, and the package `bellmap.parsing`).
   - `parsing.text`, `parsing.workbook`: it is missing, too large, damaged or not text.
   - `finding`: it is in another format, such as JSON.
   - `parsing.settings`: a saved model has an unknown setting.
   - `column_options`: `columns` names something that is not a role.

2. Find the header and the layout (`layouts`, with `finding`, `python_tables` and `matrices`).
   - `layouts`: there is no such sheet, several sheets hold a table, no row names two roles, or a
     matrix is transposed or has no states beside it.
   - `python_tables`: the object is no table, or a bare row has the wrong length.
   - `parsing.headers`: two columns could have the same role.
   - `header`: a role has no column, a heading looks misspelt, or a state variable that counts time
     has no next value.

3. Read the rows as outcomes (`outcomes`). `groups` first drops rows of totals, and fills in the
   labels that are written once for a group.
   - `time_roles`: two columns could be the stage, the duration or the rate; there are two of those
     three; or there are both rates and probabilities.
   - `stages`: a stage is empty, or is no whole number.
   - `parsing.body`, `parsing.sheets`: a row has too many cells, or a formula was never calculated.
   - `finding`: there are no rows.
   - `amounts`: two columns of amounts have one name.
   - `unused.refuse_skipped_rows`: a title or a comment would do as a row.
   - `cells`: a label is empty, a flag is not true or false, or a number is empty, unreadable or
     ambiguous (as `parsing.numbers` judges). These faults are listed together.
   - `unused`: a spare column holds data, or tells apart the rows of one state.
   - `outcomes`: a matrix has a next state twice, or the matrices have different amounts.

4. Settle the labels (`spelling`, then `label_order`).
   - `unused.refuse_commented_rows`: "#worn" could be a state or a comment.
   - `spelling`: two spellings could be one state or two.

5. Add the rewards that are kept apart (`reward_sheets` finds their tables, `reward_lists` reads
   them, and `reward_table` pays them).
   - `reward_sheets`: no header names a reward, or another sheet has durations or unexplained
     numbers.
   - `reward_lists`: beside rates, an amount could be paid for each event or each unit of time.
   - `reward_axes`: a matrix can be read either way round.
   - `cells`, `unused`: the faults of step 3, in the table of rewards.
   - `reward_table`: an entry has an unknown label or pair, or is given twice; or an outcome has no
     entry.
   - `column_options`: a name in `ignore` was found nowhere.
   - `header`: there are no amounts at all.

6. Group the outcomes into steps (`stages`, `events`), and choose what to optimise (`payments`).
   - `stages`: the stages do not start at 0, have a gap, or do not cover the horizon.
   - `events`: a rate is negative, a reward rate differs within a pair or stands beside durations,
     or two headings have different units of time.
   - `saved`: a saved model's heading of amounts contradicts its settings.
   - `payments`: there are several amounts and no `reward`, or one of them may be a duration.
   - `model.direction`, `model.aim`: a name does not say whether more is better, or negative costs
     could be either spending or gains.

7. Build the model (`model.builder`, and `saved` for a saved model's settings). The builder makes
   the checks that all sources share, such as that each pair's probabilities sum to 1, that every
   state has actions or is terminal, and that `start` names states.
"""
