"""Puts the results of a run into words, pages and figures. It reads nothing but the results.

- `pages` writes a report's folder: `results.json`, the Markdown pages and `report.html`.
- `first_page` groups a paper's verdicts and findings into entries, and shows the weightiest.
- `paper_page` shows all that is known of one paper.
- `blocks` is the form in which those two give a page, and `markdown` and `html` render it.
- `terminal` has what `hipot run` and `hipot explain` print.
- `wording` has the sentences on one verdict and its reasons, and `phrases` those on many.
- `figures` draws a figure's record, and `answer_figures` lays out those of `forecast` and `pdc`.
"""
