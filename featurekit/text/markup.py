"""Remove HTML from text that may just as well be prose, mathematics or code."""

import html
import html.entities
import re
from functools import partial

import polars as pl

from featurekit.text.batches import each_match, each_text, edit_matching, edited
from featurekit.text.column import Text

_INLINE = """a abbr acronym b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q s
    samp small span strike strong sub sup time tt u var wbr"""
_BLOCK = """address area article aside audio base blockquote body br button canvas caption center
    col colgroup dd details dialog dir div dl dt embed fieldset figcaption figure footer form frame
    frameset h1 h2 h3 h4 h5 h6 head header hgroup hr html iframe img input label legend li link main
    map marquee menu meta nav noscript object ol optgroup option p param picture pre script section
    select source style summary svg table tbody td template textarea tfoot th thead title tr track
    ul video"""
_FLAGS = """allowfullscreen async autofocus autoplay checked controls crossorigin defer disabled
    download hidden itemscope loop multiple muted noshade novalidate nowrap open readonly required
    reversed selected"""

_NAME = r"[a-zA-Z][a-zA-Z0-9:_-]*"
_KEY = r"[a-zA-Z_:@][a-zA-Z0-9:_.-]*"
_SPACE = r"[ \t\r\n\f]"
_VALUE = rf"""{_SPACE}*={_SPACE}*(?:"[^"]*"|'[^']*'|[^ \t\r\n\f"'<>]+)"""
# One attribute must have a value, or "a<b and c>d" would hold a tag.
_VALUED = rf"(?:{_SPACE}+{_KEY})+{_VALUE}(?:{_SPACE}*{_KEY}(?:{_VALUE})?)*"
_ATTRIBUTES = rf"(?:{_VALUED}|(?:{_SPACE}+(?:{'|'.join(_FLAGS.split())}))*)"
_END = rf"{_SPACE}*/?>"


def _tags(names: str) -> str:
    """In lower or upper case only, because `List<Object>` is a type."""
    listed = "|".join(f"{names} {names.upper()}".split())
    return rf"</?(?:{listed}){_ATTRIBUTES}{_END}"


_INLINE_TAG = _tags(_INLINE)
_BLOCK_TAG = rf"{_tags(_BLOCK)}|<Br{_END}|<(?i:!doctype|\?xml)[^<>]*>|<!\[CDATA\[|<!\[[a-z !]+\]>"
_OTHER_TAG = rf"<{_NAME}(?:{_VALUED}{_END}|{_SPACE}*/>)"
_CLOSING_TAG = rf"</({_NAME}){_SPACE}*>"
_MARKUP = f"<!--|{_BLOCK_TAG}|{_INLINE_TAG}|{_OTHER_TAG}|{_CLOSING_TAG}"
_ENTITY = r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[a-zA-Z][a-zA-Z0-9]{1,31});"


def strip_html(text: Text) -> pl.Expr:
    """Remove tags, comments, scripts and styles, then decode entities once.

    `<p>one</p><p>two</p>` gives `one two`. `5 < 6`, `AT&T` and `vector<int>` stay as they are.
    """
    return edited(text, _strip_html, where="[<&]")


def _strip_html(texts: pl.Series) -> pl.Series:
    decode = partial(each_match, pattern=_ENTITY, function=_decoded)
    return edit_matching(edit_matching(texts, _strip_markup, _MARKUP), decode, _ENTITY)


def _strip_markup(texts: pl.Series) -> pl.Series:
    # A pass each: as alternatives, an unclosed one would be scanned again after every other match.
    texts = texts.str.replace_all(r"(?s)<!--.*?-->", "")
    for name in ("script", "style"):
        texts = texts.str.replace_all(rf"(?is)<{name}(?:\s[^<>]*)?>.*?</{name}\s*>", " ")
    texts = texts.str.replace_all(_BLOCK_TAG, " ").str.replace_all(_INLINE_TAG, "")
    texts = texts.str.replace_all(_OTHER_TAG, " ")
    texts = edit_matching(texts, partial(each_text, function=_strip_pairs), _CLOSING_TAG)
    return texts.str.replace_all(rf"{_SPACE}{{2,}}|[\t\r\n\f]", " ").str.strip_chars(" ")


def _strip_pairs(text: str) -> str:
    """A name that HTML does not have is a tag if the text closes it."""
    closed = {name.lower() for name in re.findall(_CLOSING_TAG, text)}
    tag = rf"</?({_NAME}){_SPACE}*>"
    return re.sub(tag, lambda found: " " if found[1].lower() in closed else found[0], text)


def _decoded(entity: str) -> str:
    # `unescape` alone would also decode the start of an unknown name, as in "&notes;".
    return html.unescape(entity) if "#" in entity else html.entities.html5.get(entity[1:], entity)
