"""LaTeX as MathML, which browsers set with no script, font or network."""

from functools import lru_cache
from html import escape, unescape
from xml.etree.ElementTree import Element

_TAGS = {
    *("math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "mstyle"),
    *("msub", "msup", "msubsup", "munder", "mover", "munderover", "mtable", "mtr", "mtd"),
}
_ATTRIBUTES = {"display", "mathvariant", "stretchy", "fence", "form", "accent", "linethickness"}


def _markup(element: Element) -> str:
    """A spec's symbols are LaTeX, and the library would pass on their tags, links and styles."""
    tag = element.tag if element.tag in _TAGS else "mrow"
    kept = ((name, value) for name, value in element.items() if name in _ATTRIBUTES)
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in kept)
    if tag == "mspace":
        attributes = ' width="0.2em"'
    inside = escape(unescape(element.text or "")) + "".join(map(_markup, element))
    return f"<{tag}{attributes}>{inside}</{tag}>"


@lru_cache(maxsize=256)  # An equation stands in up to three places.
def mathml(latex: str) -> str:
    """What cannot be set is shown as its source."""
    from latex2mathml.converter import convert_to_element

    try:
        return _markup(convert_to_element(latex, display="block"))
    except Exception:  # The library's errors have no common base.
        return f"<code>{escape(latex)}</code>"
