"""A report's folder, in which a new report takes the place of our earlier one and nothing else.

The report: a first page and a page for each paper, in Markdown and as one HTML file.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from hipot.errors import InputError
from hipot.files import check_writable, write_files
from hipot.outputs import content_digest, is_ours, not_ours, write_outputs
from hipot.report import html, markdown
from hipot.report.first_page import TITLE, first_page
from hipot.report.paper_page import PaperPage
from hipot.results import Results, read_results

RESULTS = "results.json"
_SUMMARIES = ("report.md", "report.html")
_SEAL = b"Digest of results.json: "


def _stored(folder: Path) -> Results | None:
    path = folder / RESULTS
    if not path.exists() or not path.stat().st_size:
        return None
    try:
        stored = read_results(path)
    except InputError as error:
        raise InputError(f"{error} Move it away, or give another --out.") from None
    if not (is_ours(path) or _is_on_the_first_page(path)):
        raise not_ours(path)
    return stored


def _seal(results: bytes) -> bytes:
    """The line by which `report.md` vouches for `results.json`, on any machine."""
    return b"\n<!-- %s%s -->\n" % (_SEAL, content_digest(results))


def _is_on_the_first_page(results: Path) -> bool:
    """Whether the page beside the results has their seal, or is of a release that sealed none."""
    if not (page := results.with_name("report.md")).is_file():
        return False
    text = page.read_bytes()
    return _SEAL not in text or _seal(results.read_bytes()).strip() in text


def _files(folder: Path, stored: Results | None) -> set[Path]:
    """Those of the report that is there, as far as they are still as we wrote them."""
    if stored is None:
        return set()
    named = {folder / name for paper in stored.specs for name in paper.all_figures}
    named |= {folder / f"{paper.id}.md" for paper in stored.specs} | {folder / "report.md"}
    others = (path for paper in stored.specs for path in folder.glob(f"figures/{paper.id}/*"))
    inside = {path for path in (*named, *others) if ".." not in path.relative_to(folder).parts}
    # Reports of format 1 carry no digests, so the names that their results imply must do.
    unsigned = named if b'"format": 1,' in (folder / RESULTS).read_bytes()[:20] else set()
    return {path for path in inside if path in unsigned or is_ours(path)} | {folder / RESULTS}


def check_folder(folder: Path, ids: Iterable[str]) -> None:
    """Refuse a folder before the work rather than after it."""
    check_writable(folder)
    ours = _files(folder, _stored(folder))
    for path in (folder / name for name in (*_SUMMARIES, *(f"{spec}.md" for spec in ids))):
        if path not in ours and not is_ours(path):
            raise not_ours(path)


def _lost(stored: Results, fresh: Results) -> list[str]:
    """The experiments of which the fresh results have fewer scores, or only shortened ones."""

    def counts(results: Results) -> Counter[tuple[str, str]]:
        full = stored.run.profile == "paper"
        return Counter((s.spec, s.experiment) for s in results.scores if not (full and s.shortened))

    def settings(results: Results) -> dict[tuple[str, str], str]:
        return {(p.id, run.name): run.fingerprint for p in results.specs for run in p.experiments}

    before, after, old, new = counts(stored), counts(fresh), settings(stored), settings(fresh)
    # An experiment that its author has changed, and run again, may well have fewer scores.
    redone = {key for key in after if old.get(key) != new.get(key) and not fresh.run.overrides}
    return ["/".join(key) for key in before if after[key] < before[key] and key not in redone]


def save_report(
    folder: Path, results: Results, pages: Mapping[str, bytes | str], *, set_aside: bool = False
) -> Path | None:
    """Write `results.json` and the pages, and remove the pages of ours that no longer belong.

    Stored scores that these results lack are an error. With `set_aside` they are kept in a file
    of another name instead, which is returned.
    """
    stored, kept = _stored(folder), None
    if stored and (lost := _lost(stored, results)):
        if not set_aside:
            raise InputError(
                f"{folder / RESULTS} holds scores that this run lacks, such as those of {lost[0]}. "
                "Give another --out, or remove that file if it is no longer wanted."
            )
        names = (folder / f"results-{number}.json" for number in count(1))
        kept = next(path for path in names if not path.exists())
        write_files({kept: (folder / RESULTS).read_bytes()})
    ours = _files(folder, stored)
    files = {
        folder / name: content.encode() if isinstance(content, str) else content
        for name, content in {**pages, RESULTS: results.to_json()}.items()
    }
    files[folder / "report.md"] += _seal(files[folder / RESULTS])
    write_outputs(files, vouched=frozenset(ours))
    for stale in ours - {*files}:
        with suppress(OSError):
            stale.unlink()
            if stale.parent != folder:
                stale.parent.rmdir()
    return kept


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
