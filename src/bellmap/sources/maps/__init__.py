"""Grid worlds, drawn as text.

`gridworld`, in `grid`, takes these steps.

1. `map_source` gets the text from a file, a workbook or a list of rows.
2. `numeric_cells` replaces cells such as -1 or 10, so that every cell is one character.
3. `text` sorts the lines into legend entries, settings, sizes, titles and rows. It reads single
   lines with `settings`, `size` and `cells`.
4. `definition` combines what the text says with the caller's arguments. `legend` then gives each
   character a `Tile`: a kind of cell and a reward.
5. `grid` makes the states and their moves.
"""
