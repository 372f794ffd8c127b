"""Remove HTML from text that may just as well be prose, mathematics or code."""

import html
import html.entities
import re
from contextlib import suppress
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
_FLAGS = """allowfullscreen alt async autofocus autoplay border checked class compact
    contenteditable controls crossorigin defer disabled download hidden ismap itemscope loop
    multiple muted noresize noshade novalidate nowrap open playsinline readonly required reversed
    selected style title value"""

_NAME = r"[a-zA-Z][a-zA-Z0-9:_-]*"
_KEY = r"[a-zA-Z_:@][a-zA-Z0-9:_.-]*"
_SPACE = r"[ \t\r\n\f]"
_EQUALS = rf"{_SPACE}*={_SPACE}*"
_QUOTED = rf"""{_EQUALS}(?:"[^"]*"|'[^']*')"""
_VALUE = rf"""(?:{_QUOTED}|{_EQUALS}[^ \t\r\n\f"'<>]+)"""
_FLAG = rf"{_SPACE}+(?:(?i-u:{'|'.join(_FLAGS.split())})|[a-z_]+[:-][a-z0-9:-]+)"
_ANY = rf"(?:{_SPACE}*{_KEY}{_VALUE}?)*"
# "a<b and n=1 if c>d" has plain words at both ends. A tag has none, or else it starts or ends with
# an attribute that no comparison would hold.
_VALUED = (
    rf"(?:(?:{_FLAG})*{_SPACE}+{_KEY}{_VALUE}(?:{_FLAG}|{_SPACE}+{_KEY}{_VALUE})*"
    rf"|{_SPACE}+(?:{_KEY}{_QUOTED}|(?i-u:alt|class|face|href|src|style|title){_VALUE}){_ANY}"
    rf"|{_SPACE}{_ANY}{_SPACE}*{_KEY}{_QUOTED})"
)
_END = rf"{_SPACE}*/?>"
# `List<A>` is a type, so these are tags only apart from a word, or if the text closes them.
_TYPES = "[ABIQSU]"


def _tags(names: str) -> str:
    """In lower or upper case only, because `List<Object>` is a type."""
    listed = [name for name in f"{names} {names.upper()}".split() if not re.fullmatch(_TYPES, name)]
    return rf"</?(?:{'|'.join(listed)})(?:{_VALUED}|(?:{_FLAG})*){_END}"


_INLINE_TAG = rf"{_tags(_INLINE)}|<{_TYPES}{_VALUED}{_END}|(?-u:\B)<{_TYPES}>"
_DECLARATION = r"<(?i-u:!doctype|\?xml|!\[(?:if\b|else\]|endif\]))[^<>]*>|<!\[(?i-u:CDATA)\["
_BLOCK_TAG = rf"{_tags(_BLOCK)}|<Br{_END}|{_DECLARATION}"
_OTHER_TAG = rf"<{_NAME}(?:{_VALUED}{_END}|{_SPACE}*/>)"
_CLOSING_TAG = rf"</({_NAME}){_SPACE}*>"
_MARKUP = f"<!--|{_BLOCK_TAG}|{_INLINE_TAG}|{_OTHER_TAG}|{_CLOSING_TAG}"
_SURROGATES = r"&#(?:[xX][dD][89abAB]|5[56])\w{2,3};&#(?:[xX][dD][c-fC-F]|5[67])\w{2,3};"
_ENTITY = _SURROGATES + r"|&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[a-zA-Z][a-zA-Z0-9]{1,31});"


def strip_html(text: Text) -> pl.Expr:
    """Remove tags, comments, scripts and styles, then decode entities once.

    `<p>one</p><p>two</p>` gives `one two`. `a<b and c>d`, `AT&T` and `vector<int>` stay.
    """
    return edited(text, _strip_html, where="[<&]")


def _strip_html(texts: pl.Series) -> pl.Series:
    decode = partial(each_match, pattern=_ENTITY, function=_decoded)
    return edit_matching(edit_matching(texts, _strip_markup, _MARKUP), decode, _ENTITY)


def _strip_markup(texts: pl.Series) -> pl.Series:
    # A pass each: as alternatives, an unclosed one would be scanned again after every other match.
    texts = texts.str.replace_all(r"(?s)<!--(?:-?>|.*?-->)", "")
    for name in ("script", "style"):
        texts = texts.str.replace_all(rf"(?is)<{name}(?:\s[^<>]*)?>.*?</{name}\s*>", " ")
    texts = texts.str.replace_all(r"(?s)<!\[(?i-u:CDATA)\[(.*?)\]\]>", "${1}")
    texts = texts.str.replace_all(_BLOCK_TAG, " ").str.replace_all(_INLINE_TAG, "")
    texts = texts.str.replace_all(_OTHER_TAG, " ")
    texts = edit_matching(texts, partial(each_text, function=_strip_pairs), _CLOSING_TAG)
    return texts.str.replace_all(rf"{_SPACE}{{2,}}|[\t\r\n\f]", " ").str.strip_chars(" ")


def _strip_pairs(text: str) -> str:
    """A name that HTML does not have is a tag if the text closes it."""
    closed = {name.lower() for name in re.findall(_CLOSING_TAG, text)}

    def stripped(tag: re.Match[str]) -> str:
        if tag[1].lower() not in closed:
            return tag[0]
        return "" if re.fullmatch(_TYPES, tag[1]) else " "

    return re.sub(rf"</?({_NAME}){_SPACE}*>", stripped, text)


def _decoded(entity: str) -> str:
    if entity.count("&") == 2:  # Java and JavaScript write an emoji as its two halves.
        with suppress(ValueError):
            halves = (
                chr(int(code.lower().replace("x", "0x"), 0)) for code in re.findall(r"\w+", entity)
            )
            return "".join(halves).encode("utf-16", "surrogatepass").decode("utf-16")
    # `unescape` alone would also decode the start of an unknown name, as in "&notes;".
    return html.unescape(entity) if "#" in entity else html.entities.html5.get(entity[1:], entity)
