"""Numbers and tables as papers print them, for both a paper's file and a table pasted in a spec.

- `numbers` reads one cell as a number, with the interval that its rounding allows.
- `cells` defines a table's `Grid` of cells, and tells numbers from words and blanks.
- `html` and `latex` read markup into text and grids.
- `structure` finds a table's header, spreads its headings and unfolds its groups of columns.
- `pasted` reads a table that a spec gives as text, CSV or rows.

Users' own data files are read by `hipot.tables` instead.
"""
