"""Reads a PDF, which records only where each character is drawn, as tables and prose.

Each module works on the result of the one before it:

- `page` joins characters into `Word`s, and finds the rules (straight lines) of a page.
- `view` joins words into `Phrase`s, tells prose from the rest, and finds the captions.
- `regions` finds the `Region` of the page that holds each caption's table.
- `grid` cuts a region into the rows and columns of a `Grid`.
- `reader` runs these over a file, follows tables across pages, and gives a `Document`.

Lengths are in points, with y running down the page. A threshold that is multiplied by a font `size`
is in ems. A `turn` is a direction of text, in quarter turns anticlockwise.
"""
