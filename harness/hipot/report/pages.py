"""Writes a report's folder: `results.json`, the pages in Markdown, `report.html` and the figures.

A new report takes the place of our earlier one, and of nothing else. A file that the user has
edited is never replaced, and neither are stored scores that the new run lacks, since they may have
taken hours. `hipot.files` tells which files are as we wrote them. `results.json` has no room for
a digest of itself, so `report.md` carries one for it, the seal.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path

from hipot.errors import InputError
from hipot.files import (
    check_writable,
    content_digest,
    is_ours,
    not_ours,
    write_files,
    write_outputs,
)
from hipot.report import html, markdown
from hipot.report.first_page import TITLE, first_page
from hipot.report.paper_page import PaperPage
from hipot.results import Results, read_results

_RESULTS = "results.json"
_SUMMARIES = ("report.md", "report.html")
_SEAL = b"Digest of results.json: "


def _earlier_results(folder: Path) -> Results | None:
    """Return the results that a folder already holds, or None if it has none.

    A `results.json` that cannot be read, or that is not as we wrote it, is refused.
    """
    path = folder / _RESULTS
    if not path.exists() or not path.stat().st_size:
        return None
    try:
        stored = read_results(path)
    except InputError as error:
        raise InputError(f"{error} Move it away, or give another --out.") from None
    if not (is_ours(path) or _is_sealed(path)):
        raise not_ours(path)
    return stored


def _seal(results: bytes) -> bytes:
    """Return the comment with the digest of `results.json` that is appended to `report.md`.

    By it the results are known to be unedited, on any machine.
    """
    return b"\n<!-- %s%s -->\n" % (_SEAL, content_digest(results))


def _is_sealed(results: Path) -> bool:
    """Return whether the `report.md` beside a results file holds that file's digest.

    A page with no such digest at all is of a release that wrote none, and passes too.
    """
    if not (page := results.with_name("report.md")).is_file():
        return False
    text = page.read_bytes()
    return _SEAL not in text or _seal(results.read_bytes()).strip() in text


def _earlier_files(folder: Path, stored: Results | None) -> set[Path]:
    """Return the files of the earlier report in a folder that are still as we wrote them.

    These may be replaced or removed. `stored` holds that report's results.
    """
    if stored is None:
        return set()
    named = {folder / name for paper in stored.specs for name in paper.all_figures}
    named |= {folder / f"{paper.id}.md" for paper in stored.specs} | {folder / "report.md"}
    others = (path for paper in stored.specs for path in folder.glob(f"figures/{paper.id}/*"))
    inside = {path for path in (*named, *others) if ".." not in path.relative_to(folder).parts}
    # Reports of format 1 carry no digests, so the names that their results imply must do.
    unsigned = named if b'"format": 1,' in (folder / _RESULTS).read_bytes()[:20] else set()
    return {path for path in inside if path in unsigned or is_ours(path)} | {folder / _RESULTS}


def check_folder(folder: Path, ids: Iterable[str]) -> None:
    """Refuse, before any work, a folder where a report would replace a file that is not ours.

    `ids` are those of the specs, each of which gets a page. An unwritable folder is refused too.
    """
    check_writable(folder)
    ours = _earlier_files(folder, _earlier_results(folder))
    for path in (folder / name for name in (*_SUMMARIES, *(f"{spec}.md" for spec in ids))):
        if path not in ours and not is_ours(path):
            raise not_ours(path)


def _experiments_losing_scores(stored: Results, fresh: Results) -> list[str]:
    """Return each `spec/experiment` of which the fresh results have fewer scores than the stored.

    Against a stored run in the paper profile, shortened scores do not count.
    """

    def score_counts(results: Results) -> Counter[tuple[str, str]]:
        """Count the scores of each spec and experiment."""
        only_full = stored.run.profile == "paper"
        counted = (score for score in results.scores if not (only_full and score.shortened))
        return Counter((score.spec, score.experiment) for score in counted)

    def fingerprints(results: Results) -> dict[tuple[str, str], str]:
        """Return the hash of each experiment's settings, by its spec and name."""
        runs = ((paper.id, run) for paper in results.specs for run in paper.experiments)
        return {(spec_id, run.name): run.fingerprint for spec_id, run in runs}

    before, after = score_counts(stored), score_counts(fresh)
    old, new = fingerprints(stored), fingerprints(fresh)
    # An experiment that its author has changed, and run again, may well have fewer scores.
    redone = {key for key in after if old.get(key) != new.get(key) and not fresh.run.overrides}
    return ["/".join(key) for key in before if after[key] < before[key] and key not in redone]


def _protect_scores(folder: Path, stored: Results, fresh: Results, set_aside: bool) -> Path | None:
    """Refuse to replace stored scores that the fresh results lack.

    With `set_aside`, copy the stored results to a free `results-N.json` instead, and return it.
    """
    if not (lost := _experiments_losing_scores(stored, fresh)):
        return None
    if not set_aside:
        raise InputError(
            f"{folder / _RESULTS} holds scores that this run lacks, such as those of {lost[0]}. "
            "Give another --out, or remove that file if it is no longer wanted."
        )
    names = (folder / f"results-{number}.json" for number in count(1))
    copy = next(path for path in names if not path.exists())
    write_files({copy: (folder / _RESULTS).read_bytes()})
    return copy


def pages(results: Results, images: Mapping[str, bytes]) -> dict[str, str]:
    """Return the text of `report.md`, each paper's Markdown page and `report.html`, by name."""
    first = [*first_page(results)]
    texts, all_blocks = {"report.md": markdown.page(first)}, first.copy()
    for paper in results.specs:
        texts[f"{paper.id}.md"] = markdown.page(PaperPage(results, paper, images).blocks())
        all_blocks += PaperPage(results, paper, images, for_html=True).blocks()
    title = results.specs[0].title if len(results.specs) == 1 else TITLE
    return texts | {"report.html": html.page(f"hipot: {title}", all_blocks, images)}


def write_report(
    results: Results, images: Mapping[str, bytes], folder: str | Path, *, set_aside: bool = False
) -> Path | None:
    """Write `results.json`, the pages and the figures into a folder, as `hipot run` does.

    `results` and `images` are what `grade` returned. The files of an earlier report are replaced
    or removed, but only once all new ones are complete. A file that hipot did not write, or that
    has been edited, raises `InputError`.

    So do stored scores that these results lack. With `set_aside`, the earlier results are instead
    kept under another name, whose path is returned. Otherwise the result is None.
    """
    folder = Path(folder)
    shown = {name for paper in results.specs for name in paper.all_figures}
    shown |= {claim.picture for claim in results.claims if claim.picture}
    texts = pages(results, images) | {_RESULTS: results.to_json()}
    files = {folder / name: images[name] for name in images.keys() & shown}
    files |= {folder / name: text.encode() for name, text in texts.items()}
    files[folder / "report.md"] += _seal(files[folder / _RESULTS])

    stored = _earlier_results(folder)
    kept = _protect_scores(folder, stored, results, set_aside) if stored else None
    earlier = _earlier_files(folder, stored)
    write_outputs(files, vouched=frozenset(earlier))
    for stale in earlier - files.keys():
        with suppress(OSError):
            stale.unlink()
            if stale.parent != folder:
                stale.parent.rmdir()
    return kept
