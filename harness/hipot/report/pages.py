"""The report: a first page and a page for each paper, in Markdown and as one HTML file."""

from collections.abc import Mapping
from pathlib import Path

from hipot.report import html, markdown
from hipot.report.first_page import TITLE, first_page
from hipot.report.folder import save_report
from hipot.report.paper_page import PaperPage
from hipot.results import Results


def pages(results: Results, images: Mapping[str, bytes]) -> dict[str, str]:
    """By the name of their file."""
    first = [*first_page(results)]
    found, whole = {"report.md": markdown.page(first)}, first.copy()
    for paper in results.specs:
        found[f"{paper.id}.md"] = markdown.page(PaperPage(results, paper, images).blocks())
        whole += PaperPage(results, paper, images, working=True).blocks()
    title = results.specs[0].title if len(results.specs) == 1 else TITLE
    return found | {"report.html": html.page(f"hipot: {title}", whole, images)}


def write_report(
    results: Results, images: Mapping[str, bytes], folder: Path, *, set_aside: bool = False
) -> Path | None:
    """All files are complete before any replaces its predecessor. See `save_report`."""
    wanted = {name for paper in results.specs for name in paper.all_figures}
    wanted |= {claim.picture for claim in results.claims if claim.picture}
    files: dict[str, bytes | str] = {name: images[name] for name in images.keys() & wanted}
    return save_report(folder, results, files | pages(results, images), set_aside=set_aside)
