"""JATS, the XML of PubMed Central and many publishers, as a document."""

from pathlib import Path

from lxml import etree

from hipot.errors import InputError
from hipot.papers.document import Caption, Document, Passage, PrintedTable, caption_in, doi_in
from hipot.printed.html import Element, grid_of, name_of, paragraphs_of, text_of


def _texts(element: Element, path: str) -> list[str]:
    return [text_of(found) for found in element.iterfind(path)]


def _tables(wrap: Element, number: int) -> list[PrintedTable]:
    label, said = " ".join(_texts(wrap, "{*}label")), " ".join(_texts(wrap, "{*}caption"))
    named = caption_in(f"{label} {said}") or caption_in(label) or caption_in(f"Table {label}")
    caption = Caption(named.label if named else f"Unnumbered table {number}", said)
    notes = " ".join(_texts(wrap, "{*}table-wrap-foot"))
    grids = [grid_of(table) for table in wrap.iterfind(".//{*}table")]
    return [PrintedTable(caption, grid, notes) for grid in grids or (None,)]


def read_jats(path: Path) -> Document:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False)
    try:
        root = etree.fromstring(path.read_bytes(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"it is not well-formed XML: {error.msg}.") from None
    meta = root.find(".//{*}article-meta")
    wraps = list(root.iterfind(".//{*}table-wrap"))
    if meta is None and not wraps:
        raise InputError(f"it is XML of <{name_of(root)}>, and not a JATS article.")
    tables = [table for n, wrap in enumerate(wraps, 1) for table in _tables(wrap, n)]
    etree.strip_elements(root, "{*}table-wrap", "{*}ref-list", with_tail=False)
    meta = root if meta is None else meta
    names = meta.iterfind(".//{*}contrib[@contrib-type='author']//{*}surname/..")
    return Document(
        "".join(_texts(meta, ".//{*}article-title")[:1]),
        [" ".join(_texts(name, "{*}given-names") + _texts(name, "{*}surname")) for name in names],
        doi_in(" ".join(_texts(meta, "{*}article-id[@pub-id-type='doi']"))),
        tables,
        [Passage(text) for text in paragraphs_of(root)],
    )
