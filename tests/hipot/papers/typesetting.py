"""Sets made-up tables as papers, in many formats and layouts."""

import html
import re
from functools import partial

from reportlab import platypus
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle

TITLE = "A made-up study of oil temperature"
PROSE = (
    "The oil of each unit was sampled in the morning, and the readings of 12 sensors were kept for "
    "a year. As Table 1 shows, the models that we tried are close to each other on most days, and "
    "none of them is best at every site. "
)
ROMAN = ["I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X", "XI", "XII"]


def reach(rows, row, column):
    """How many columns and rows the cell at this place spans."""
    across = len(
        re.match("<*", "".join(c if c == "<" else "." for c in rows[row][column + 1 :]))[0]
    )
    down = len(re.match(r"\^*", "".join(r[column][:1] or "." for r in rows[row + 1 :]))[0])
    return across + 1, down + 1


def bare(cell):
    return "" if cell in ("<", "^") else cell.strip("*")


class Turned(platypus.Flowable):
    """A caption and its table on their side."""

    def __init__(self, parts):
        super().__init__()
        self.parts = parts

    def wrap(self, width, height):
        self.heights = [part.wrap(560, 400)[1] + 6 for part in self.parts]
        return sum(self.heights), 560

    def draw(self):
        self.canv.rotate(90)
        for number, part in enumerate(self.parts):
            part.drawOn(self.canv, 0, -sum(self.heights[: number + 1]))


def _table(header, body, rules, align, font, size, repeat=True):
    rows, top = header + body, len(header)
    bold = font.replace("-Roman", "") + "-Bold"
    style = [("FONT", (0, 0), (-1, -1), font, size), ("ALIGN", (1, 0), (-1, -1), align)]
    style += [("VALIGN", (0, 0), (-1, -1), "TOP" if align == "LEFT" else "MIDDLE")]
    style += [(f"{side}PADDING", (0, 0), (-1, -1), 1.5) for side in ("TOP", "BOTTOM")]
    style += [(f"{side}PADDING", (0, 0), (-1, -1), 4) for side in ("LEFT", "RIGHT")]
    for r, c in ((r, c) for r, row in enumerate(rows) for c, cell in enumerate(row) if bare(cell)):
        across, down = reach(rows, r, c)
        if across * down > 1:
            style.append(("SPAN", (c, r), (c + across - 1, r + down - 1)))
        if rows[r][c].startswith("**"):
            style.append(("FONT", (c, r), (c, r), bold, size))
        if across > 1 and align == "RIGHT":
            style.append(("ALIGN", (c, r), (c, r), "CENTER"))
    if rules == "grid":
        style.append(("GRID", (0, 0), (-1, -1), 0.4, "black"))
    elif rules == "three":
        style += [("LINEABOVE", (0, r), (-1, r), 0.6, "black") for r in (0, top)]
        style.append(("LINEBELOW", (0, -1), (-1, -1), 0.6, "black"))
    cells = [list(map(bare, row)) for row in rows]
    return platypus.Table(cells, style=style, repeatRows=top * repeat)


def pdf(
    path, tables, columns=1, rules="three", align="CENTER", font="Times-Roman", size=8, **layout
):
    text = ParagraphStyle("text", fontName=font, fontSize=10, leading=12, alignment=4)
    caption = ParagraphStyle("caption", text, fontSize=9, leading=11, spaceBefore=5, spaceAfter=5)
    story = [platypus.Paragraph(TITLE, ParagraphStyle("title", text, fontSize=13, leading=20))]
    make = partial(_table, rules=rules, align=align, font=font, size=size)
    for number, table in enumerate(tables, 1):
        heading = platypus.Paragraph(f"Table {number}. {table.caption}", caption)
        if layout.get("roman"):
            centred = ParagraphStyle("centred", caption, alignment=1)
            heading = platypus.Paragraph(f"TABLE {ROMAN[number - 1]}<br/>{table.caption}", centred)
        parts = [heading, make(table.header, table.body)][:: -1 if layout.get("below") else 1]
        story += [platypus.Paragraph(PROSE * (1 + number % 3), text), platypus.Spacer(1, 8)]
        if layout.get("turned"):
            story += [platypus.PageBreak(), Turned(parts), platypus.PageBreak()]
        elif layout.get("continued"):
            cut = max(n for n, row in enumerate(table.body[:-1]) if row[0] != "^" and n < 7)
            again = [platypus.Paragraph(f"Table {number}. Cont.", caption)]
            story += [platypus.KeepTogether([heading, make(table.header, table.body[:cut])])]
            story += [platypus.PageBreak(), *again, make(table.header, table.body[cut:])]
        elif layout.get("overleaf"):
            story += [platypus.PageBreak(), platypus.Spacer(1, 640), *parts]
        else:
            story.append(platypus.KeepTogether(parts))
        story.append(platypus.Spacer(1, 12))
    width = (A4[0] - 80) / columns
    frames = [platypus.Frame(40 + n * width, 50, width, A4[1] - 110) for n in range(columns)]

    def furnish(canvas, document):
        canvas.setFont(font, 8)
        canvas.drawString(46, A4[1] - 40, "Journal of Made-up Results")
        canvas.drawRightString(A4[0] - 46, A4[1] - 40, str(document.page))
        for line in range(60 if layout.get("numbered") else 0):
            canvas.drawRightString(30, A4[1] - 76 - 12 * line, str(line + 60 * document.page))

    pages = [platypus.PageTemplate(frames=frames, onPage=furnish)]
    platypus.BaseDocTemplate(str(path), pagesize=A4, pageTemplates=pages).build(story)


def tabular(table):
    rows, lines = table.header + table.body, []
    for r, row in enumerate(rows):
        cells = []
        for c, cell in ((c, cell) for c, cell in enumerate(row) if cell != "<"):
            text = bare(cell).replace("%", r"\%").replace("±", r"$\pm$").replace("²", "$^2$")
            text = text.replace("°", r"$^\circ$")
            text = rf"\best{{{text}}}" if cell.startswith("**") else text
            across, down = reach(rows, r, c) if text else (1, 1)
            text = rf"\multirow{{{down}}}{{*}}{{{text}}}" if down > 1 else text
            cells.append(rf"\multicolumn{{{across}}}{{c}}{{{text}}}" if across > 1 else text)
        ending = r" \\ \midrule" if r + 1 == len(table.header) else r" \\"
        lines.append(" & ".join(cells) + ending)
    start = rf"\begin{{tabular}}{{l{'c' * (len(rows[0]) - 1)}}} \toprule"
    return "\n".join([start, *lines, r"\bottomrule \end{tabular}"])


def latex(path, tables):
    floats = (
        f"{PROSE}\n\n\\begin{{table}}[t]\\centering\n\\caption{{{t.caption}}}\n{tabular(t)}\n\\end{{table}}"
        for t in tables
    )
    start = (
        r"\documentclass{article}\usepackage{booktabs,multirow}\newcommand{\best}[1]{\textbf{#1}}"
    )
    lines = [start, rf"\title{{{TITLE}}}", r"\begin{document}", *floats, r"\end{document}"]
    path.write_text("\n".join(lines), "utf-8")


def table_element(table, bold="b"):
    rows, lines = table.header + table.body, []
    for r, row in enumerate(rows):
        cells = []
        for c, cell in ((c, cell) for c, cell in enumerate(row) if bare(cell)):
            text = html.escape(bare(cell))
            text = f"<{bold}>{text}</{bold}>" if cell.startswith("**") else text
            cells.append('<td colspan="{}" rowspan="{}">{}</td>'.format(*reach(rows, r, c), text))
        lines.append(f"<tr>{''.join(cells)}</tr>")
    head, body = "".join(lines[: len(table.header)]), "".join(lines[len(table.header) :])
    return f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"


def web_page(path, tables):
    parts = (
        f"<p>{PROSE}</p><div><p><b>Table {n}.</b> {t.caption}</p><div>{table_element(t)}</div>"
        "</div>"
        for n, t in enumerate(tables, 1)
    )
    path.write_text(f"<html><body><h1>{TITLE}</h1>{''.join(parts)}</body></html>", "utf-8")


def jats(path, tables):
    parts = (
        f"<p>{PROSE}</p><table-wrap><label>Table {n}</label><caption><p>{t.caption}</p></caption>"
        f"{table_element(t, 'bold')}</table-wrap>"
        for n, t in enumerate(tables, 1)
    )
    front = f"<front><article-meta><article-title>{TITLE}</article-title></article-meta></front>"
    path.write_text(f"<article>{front}<body>{''.join(parts)}</body></article>", "utf-8")


def typed(path, tables, way):
    blocks = [f"# {TITLE}" if way == "pipes" else TITLE]
    for number, table in enumerate(tables, 1):
        rows = [[bare(cell) for cell in row] for row in table.header + table.body]
        if way == "pipes":
            rows = [[c if bare(c) else "" for c in row] for row in table.header + table.body]
            rows.insert(1, ["---"] * len(rows[0]))
            lines = [f"| {' | '.join(row)} |" for row in rows]
        elif way == "tabs":
            lines = list(map("\t".join, rows))
        else:
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines = ["   ".join(map(str.ljust, row, widths)) for row in rows]
        blocks += [PROSE, f"Table {number}: {table.caption}", "\n".join(lines)]
    path.write_text("\n\n".join(blocks), "utf-8")


LAYOUTS = {
    "three-rules.pdf": pdf,
    "grid-below.pdf": partial(pdf, rules="grid", below=True, font="Helvetica", align="LEFT"),
    "unruled.pdf": partial(pdf, rules="none", align="RIGHT", size=9, numbered=True),
    "two-columns-roman.pdf": partial(pdf, columns=2, roman=True, size=7),
    "two-columns-unruled-below.pdf": partial(pdf, columns=2, rules="none", below=True, size=7),
    "turned.pdf": partial(pdf, turned=True, font="Helvetica"),
    "continued.pdf": partial(pdf, continued=True, align="LEFT"),
    "overleaf.pdf": partial(pdf, overleaf=True, rules="grid", font="Courier"),
    "paper.tex": latex,
    "paper.html": web_page,
    "paper.xml": jats,
    "paper.md": partial(typed, way="pipes"),
    "tabs.txt": partial(typed, way="tabs"),
    "aligned.txt": partial(typed, way="spaces"),
}
