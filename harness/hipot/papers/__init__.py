"""Checks a paper straight from its file, by drafting a spec for it and grading that.

One cell of a table in a PDF, say an MAE of 1.105, takes these forms on its way to a verdict:

1. `Word` (`pdf.page`): the characters drawn on the page, joined, with their place and weight.
2. `Phrase` (`pdf.view`): the words beside it on its line. A `PageView` holds a page's phrases, and
   a `Region` (`pdf.regions`) those of one table.
3. `PrintedCell` (made in `pdf.grid`): the cell's text, emphasis and `Box`, in the `Grid` of a
   `PrintedTable` of a `Document`. The readers of the other formats start at this form.
4. `TableEntry` (`table`): the cell in a `StructuredTable`, which `structure` builds. It has its
   row's labels, its headings, its `Measure`, and its number as a `Printed`.
5. An operand in a `Case` of a `Proposal` (`proposal`): a check in `proposers` holds it to a
   `NumberRule`, such as `mae <= sqrt(mse)`.
6. A place in a `DraftTable` (`draft_tables`): a row and a named column, which a formula can read.
7. Text in a `Table` of a `Spec`, which `Draft.spec` (`draft`) builds in memory, with a
   `PrintedClaim` for the rule. From here on it is graded as in a spec written by hand.
8. A value in a `ClaimRow` (`hipot.checks`): the claim for one row, in which the cell stands for any
   number within its rounding. `hipot.rounding` seeks a witness or a proof.
9. `Graded` (`hipot.results`): the verdict with its reasons. `Review.completed` (`review`) adds the
   cell's printed labels, and a picture of its row (`pictures`).

`formats` chooses the reader of a file: `pdf`, `latex`, `markup` (HTML, JATS and Markdown) or
`text`. `document` defines what they all return, and `words.toml` holds the words by which headings
and captions are recognised. `review.check_paper` runs the whole path.
"""
