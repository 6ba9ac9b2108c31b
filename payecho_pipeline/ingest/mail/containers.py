"""Which files hold mail, and where each message of an mbox begins."""

import codecs
import re
from collections.abc import Iterator
from typing import NamedTuple

_HEADER = rb"[A-Za-z][\w.-]*:"
_BLOCK = re.compile(rb"(?>%b.*\n(?>[ \t].*\n)*+)++" % _HEADER)
_SENDER = re.compile(rb"(?im)^(?:from|sender|return-path):")
_ENVELOPE = re.compile(rb"(?im)^(?:message-id|mime-version|received|subject|content-type):|^(?:from|to):[^@\n]*@")
# Not every program escapes a "From " in the text, so a header must follow, as well as a time or a year.
_SEPARATOR = re.compile(rb"From (?=[^\n]*(?:\d:\d\d|\d{4}))[^\n]*\n(?=%b)" % _HEADER)
_NEXT = re.compile(rb"\nFrom \S* +(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? [^\n]*\d:\d\d[^\n]*\n(?=%b)" % _HEADER)
_ESCAPED = re.compile(rb"\n>(>*From )")
_HEAD_BYTES = 200_000


class Entry(NamedTuple):
    line: int
    raw: bytes


def is_outlook(content: bytes) -> bool:
    """An XLS workbook begins the same way."""
    return content.startswith(b"\xd0\xcf\x11\xe0") and "__properties_version1.0".encode("utf-16-le") in content


def is_mail(content: bytes) -> bool:
    start = _plain(content[:_HEAD_BYTES]).lstrip() + b"\n"
    separator = _SEPARATOR.match(start)
    block = _BLOCK.match(start, separator.end() if separator else 0)
    if block and (separator or (_SENDER.search(block[0]) and _ENVELOPE.search(block[0]))):
        return True
    return is_outlook(content)


def split(content: bytes) -> Iterator[Entry]:
    """Python's `mailbox` reads only from a path, and cannot say a message's line."""
    content = _plain(content)
    start = len(content) - len(content.lstrip())
    if not _SEPARATOR.match(content, start):
        yield Entry(1, content[start:])
        return
    line = 1 + content.count(b"\n", 0, start)
    for end in [*(found.start() + 1 for found in _NEXT.finditer(content, start)), len(content)]:
        yield Entry(line, _ESCAPED.sub(rb"\n\1", content[content.index(b"\n", start) + 1 : end]))
        line += content.count(b"\n", start, end)
        start = end


def _plain(content: bytes) -> bytes:
    """Without what an editor adds on saving: a byte-order mark, UTF-16, or line ends of CR alone."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", "replace").encode()
    return (content if b"\n" in content else content.replace(b"\r", b"\n")).removeprefix(codecs.BOM_UTF8)
