"""Tells a file's format from its content."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

from charset_normalizer import from_bytes

from payecho_pipeline.domain.errors import RefusedFile, Unsettled
from payecho_pipeline.domain.records import Kind, Reading
from payecho_pipeline.ingest import archives, bundles
from payecho_pipeline.ingest.tables import grids, workbooks
from payecho_pipeline.ingest.tables.grids import Grid
from payecho_pipeline.ingest.tables.saved import applied_map
from payecho_pipeline.ingest.tables.steps import read_table
from payecho_pipeline.ingest.tables.survey import Survey, survey_table
from payecho_pipeline.settings import Settings
from payecho_pipeline.settings.files import FileMap, SavedMap

_UNREADABLE = {
    b"%PDF": "It is a PDF. Export the same data as CSV, XLSX or a bank statement file.",
    b"\x1f\x8b": "It is compressed. Unpack it first.",
}
# Each is a module of `statements`, in the order in which they are tried.
_STATEMENTS = {
    "ofx": re.compile(r"(?is)\A\s*(?:OFXHEADER\s*:|(?:<[?!][^>]*>\s*)*<OFX[\s>])"),
    "camt": re.compile(r"\A\s*<[?!A-Za-z]"),
    "mt940": re.compile(r"(?m)(?:^|\{4:)\s?:(?:20|25|28C?|60[FM]|61):"),
    "bai2": re.compile(r"\A\s*0[01],[^\n]*(?:/\s*02,|\n\s*(?:02|88|99),)|\A\s*01,[^,\n]*,[^,\n]*,\d{6},\d{4},"),
}
_PAGE = re.compile(r"(?i)\s*(?:<[?!][^>]*>\s*)*<(?:html|head|meta|style|body|div|table)\b")
# On a few rows, a wider choice takes Western names for Baltic or Chinese. Other encodings need the setting.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_NOT_UTF_8 = "It is not UTF-8 and was read as Windows-1252. If names look wrong, set `encoding` in a [[files]] map."


class Opened(NamedTuple):
    """A statement's module and text, or else the ways to see the file as a table."""

    statement: str | None = None
    text: str = ""
    grids: Sequence[Grid] = ()
    warnings: Sequence[str] = ()


def map_for(kind: Kind, settings: Settings, *names: str) -> FileMap:
    """The first that fits any of the names: a file in a zip has the zip's too."""
    return next((each for each in settings.files if any(each.fits(kind, name) for name in names)), FileMap(kind=kind))


def table_map(
    opened: Opened, content: bytes, file_map: FileMap, settings: Settings, saved: Sequence[SavedMap], *names: str
) -> FileMap:
    """The file's `[[files]]` map, joined with the saved one for its columns if there is one."""
    fitting = [each for each in saved if any(each.fits(file_map.kind, name) for name in names)]
    digest = hashlib.sha256(content).hexdigest() if fitting else ""
    return applied_map(opened.grids, file_map, fitting, digest, settings.limits) or file_map


def read(kind: Kind, name: str, content: bytes, settings: Settings, saved: Sequence[SavedMap]) -> Reading:
    if not archives.is_archive(content):
        return _read_one(kind, content, settings, saved, name)
    statements: list[bundles.Statement] = []
    passed = []
    for member in archives.members(content, settings.limits):
        if member.content is None:
            passed.append(member.name)
            continue
        if statements and kind != "bank":
            raise RefusedFile("It is a zip of several files, which only statements can be. Unpack it first.")
        try:
            reading = _read_one(kind, member.content, settings, saved, member.name, name)
        except RefusedFile as refusal:
            if is_prose(member):
                passed.append(member.name)
                continue
            where = f"{member.name} in it{f', line {refusal.line},' if refusal.line else ''}"
            if isinstance(refusal, Unsettled):
                raise Unsettled(f"{where} cannot be read. {refusal.cause}", refusal.setting) from refusal
            raise RefusedFile(f"{where} cannot be read. {refusal}") from refusal
        statements.append(bundles.Statement(member.name, reading))
    if not statements:
        raise RefusedFile("It is a zip with no table or statement in it. Export the data as CSV, XLSX or a statement.")
    whole = bundles.combine(statements) if kind == "bank" else statements[0].reading
    notes = [f"Read from the zip: {', '.join(each.name for each in statements[:50])}."]
    notes += [f"Passed over {', '.join(passed[:50])}."] if passed else []
    return replace(whole, notes=[*notes, *whole.notes])


def survey(
    kind: Kind, name: str, content: bytes, settings: Settings, saved: Sequence[SavedMap], start: str
) -> Survey | None:
    """Of a zip, the first table that is refused, or else the first."""
    names = [name]
    if archives.is_archive(content):
        members = [each for each in archives.members(content, settings.limits) if each.content and not is_prose(each)]
        member = next((each for each in members if _is_unsettled(kind, each, settings, saved, name)), members[0])
        content, names = member.content or b"", [member.name, name]
    file_map = map_for(kind, settings, *names)
    opened = open_file(content, file_map, settings)
    blank = SavedMap(kind=kind, headers=(), file=name, sample=hashlib.sha256(content).hexdigest())
    joined = table_map(opened, content, file_map, settings, saved, *names)
    return survey_table(opened.grids, joined, blank, start, settings.limits)


def _is_unsettled(
    kind: Kind, member: archives.Member, settings: Settings, saved: Sequence[SavedMap], name: str
) -> bool:
    try:
        _read_one(kind, member.content or b"", settings, saved, member.name, name)
    except Unsettled:
        return True
    return False


def is_prose(member: archives.Member) -> bool:
    """A covering note, or an index in XML: text with no amount in it."""
    text = (member.content or b"").replace(b"\0", b"")
    if member.name.lower().endswith(".xml"):
        return not re.search(rb"(?i)BkToCstmr|OFX|Amt|amount|>\s*-?\d+[.,]\d\d\s*<|<Cell", text) and b"</" in text
    return member.name.lower().endswith(".txt") and not re.search(rb"\d[.,;]\d|:20:", text)


def _read_one(kind: Kind, content: bytes, settings: Settings, saved: Sequence[SavedMap], *names: str) -> Reading:
    file_map = map_for(kind, settings, *names)
    opened = open_file(content, file_map, settings)
    if not opened.statement:
        reading = read_table(
            names[0], opened.grids, table_map(opened, content, file_map, settings, saved, *names), settings
        )
    elif file_map.kind == "bank":
        reading = import_module(f"{__package__}.statements.{opened.statement}").read(opened.text, file_map, settings)
    else:
        raise RefusedFile("It is XML or a bank statement. Load a statement as `bank`, and a table as CSV or XLSX.")
    return replace(reading, warnings=[*reading.warnings, *opened.warnings])


def open_file(content: bytes, file_map: FileMap, settings: Settings) -> Opened:
    for start, reason in _UNREADABLE.items():
        if content.startswith(start):
            raise RefusedFile(reason)
    if archives.is_zip(content):
        return Opened(grids=workbooks.zipped_grids(content, file_map, settings.limits))
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        return Opened(grids=workbooks.xls_grids(content, file_map, settings.limits))
    text, encoding = _decode(content, file_map)
    if not text or text.isspace():
        raise RefusedFile("It is empty. Export it again, or remove it.")
    head = text[:4000]
    if len(re.findall("[\x00-\x08\x0e-\x19]", head)) > 5 + len(head) / 50:
        raise RefusedFile("It is not text, or is UTF-16 with no byte-order mark. Save it as CSV in UTF-8, or as XLSX.")
    warnings = [_NOT_UTF_8] if encoding in ("cp1252", "latin_1") and not file_map.encoding else []
    if _PAGE.match(head) and (tables := workbooks.page_grids(text, settings.limits)):
        return Opened(grids=tables, warnings=warnings)
    if form := next((form for form, sign in _STATEMENTS.items() if sign.search(head)), None):
        return Opened(form, text, warnings=warnings)
    if re.match(r'\s*(\[\s*[]{]|\{\s*["}])', text):
        return Opened(grids=[grids.json_grid(text, settings.limits)], warnings=warnings)
    return Opened(grids=grids.csv_grids(text, content, file_map), warnings=warnings)


def _decode(content: bytes, file_map: FileMap) -> tuple[str, str]:
    declared = re.match(rb"<\?xml[^>]*encoding=.((?i:iso-8859|windows)-\d+)", content)
    choices = [file_map.encoding] if file_map.encoding else ["utf_8", declared[1].decode()] if declared else _ENCODINGS
    fitting = from_bytes(content, cp_isolation=choices, threshold=10, preemptive_behaviour=False)
    # The library ranks by how the text looks, and finds a mangled minus sign prettier than a real one.
    best = min(fitting, key=lambda each: (each.encoding != "utf_8", each.encoding == "latin_1"), default=None)
    if best is None:
        raise RefusedFile(
            f"It is not text in {file_map.encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Save it as UTF-8, or set `encoding` in a [[files]] map in payecho.toml."
        )
    return str(best).lstrip("\ufeff").rstrip("\x1a"), best.encoding
