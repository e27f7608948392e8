"""Reading files as people save and type them. Nothing here knows what a model is.

A table in a file passes through these modules, in this order:

1. `text` checks the file and decodes it, or `workbook` opens it. `formats` names the formats that
   are not read.
2. `sheets` cuts it into rows of cells.
3. `headers` says which column a heading names, by the plain forms in `names`. `settings` reads a
   saved model's settings.
4. `body` reads the rows below the header into `columns`, through `large_files` if there are many.
   `cell_grid` does that for a small table that may have no header, such as a policy.
5. `numbers`, `flags` and `times` say what a cell means.

`array_files`, `matlab` and `json_files` read the files that are not tables.
"""
