"""Tells a file's format from its content."""

import re
from dataclasses import replace
from importlib import import_module

from charset_normalizer import from_bytes

from payecho_pipeline.errors import RefusedFile
from payecho_pipeline.ingest import grids
from payecho_pipeline.ingest.tables import read_table
from payecho_pipeline.ledger.records import Reading
from payecho_pipeline.settings import Settings
from payecho_pipeline.settings.files import FileMap

_UNREADABLE = {
    b"%PDF": "It is a PDF. Export the same data as CSV, XLSX or a bank statement file.",
    b"\xd0\xcf\x11\xe0": "It is an old XLS or a workbook with a password. Save it as XLSX or CSV, without one.",
    b"\x1f\x8b": "It is compressed. Unpack it first.",
}
# Each is a module of `statements`, in the order in which they are tried.
_STATEMENTS = {
    "ofx": re.compile(r"(?is)\A\s*(?:OFXHEADER\s*:|(?:<[?!][^>]*>\s*)*<OFX[\s>])"),
    "camt": re.compile(r"\A\s*<[?!A-Za-z]"),
    "mt940": re.compile(r"(?m)(?:^|\{4:)\s?:(?:20|25|28C?|60[FM]|61):"),
    "bai2": re.compile(r"\A\s*0[01],[^\n]*(?:/\s*02,|\n\s*(?:02|88|99),)|\A\s*01,[^,\n]*,[^,\n]*,\d{6},\d{4},"),
}
# On a few rows, a wider choice takes Western names for Baltic or Chinese. Other encodings need the setting.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


def read(name: str, content: bytes, file_map: FileMap, settings: Settings) -> Reading:
    for start, reason in _UNREADABLE.items():
        if content.startswith(start):
            raise RefusedFile(reason)
    if content.startswith(b"PK\x03\x04"):
        return read_table(name, grids.xlsx_grids(content, file_map, settings.limits), file_map, settings)
    text, encoding = _decode(content, file_map)
    if not text or text.isspace():
        raise RefusedFile("It is empty. Export it again, or remove it.")
    head = text[:4000]
    if len(re.findall("[\x00-\x08\x0e-\x19]", head)) > 5 + len(head) / 50:
        raise RefusedFile("It is not text, or is UTF-16 with no byte-order mark. Save it as CSV in UTF-8, or as XLSX.")
    if form := next((form for form, sign in _STATEMENTS.items() if sign.search(head)), None):
        if file_map.kind != "bank":
            raise RefusedFile("It is XML or a bank statement. Load a statement as `bank`, and a table as CSV or XLSX.")
        reading: Reading = import_module(f"{__package__}.statements.{form}").read(text, file_map, settings)
    elif re.match(r'\s*(\[\s*[]{]|\{\s*["}])', text):
        reading = read_table(name, [grids.json_grid(text, settings.limits)], file_map, settings)
    else:
        separated = grids.csv_grids(text, file_map)
        del text  # It can be hundreds of megabytes.
        reading = read_table(name, separated, file_map, settings)
    if encoding in ("cp1252", "latin_1") and not file_map.encoding:
        warning = (
            "It is not UTF-8 and was read as Windows-1252. If names look wrong, set `encoding` in a [[files]] map."
        )
        return replace(reading, warnings=[*reading.warnings, warning])
    return reading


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
