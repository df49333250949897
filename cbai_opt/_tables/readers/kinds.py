"""What a file is, by its first bytes, since standard input has no name. And what to do with one that is not read."""

import re

HEAD_BYTES = 2**16

_EXPORT = "Export the table as CSV or Parquet."
_QUERY = "Export the table as CSV or Parquet or, in Python, pass a query's result as a data frame."
_UNPACK = "Unpack it, and give the files in it."
_UNPICKLE = "Loading one can run any code, so load it yourself, and export the table as CSV or Parquet."

PARQUET, ARROW, ARROW_STREAM, ORC = "a Parquet file", "a Feather or Arrow file", "an Arrow stream", "an ORC file"
ZIP, GZIP, BZIP2, XZ, ZSTD, LZ4 = "zip", "gzip", "bz2", "xz", "zstd", "lz4"
JSON_LINES, JSON, INSPECT, TEXT = "JSON Lines", "one JSON document", "an Inspect log", "text"
OPEN_DOCUMENT, NUMPY = "an OpenDocument spreadsheet", "a NumPy file"

# Each kind's first bytes and, unless it is read, the remedy.
_BINARY: dict[str, tuple[bytes, str | None]] = {
    "a tar archive": (rb".{257}ustar", _UNPACK),  # First, since it starts with a file's name.
    PARQUET: (rb"PAR1", None),
    ARROW: (rb"ARROW1", None),
    ARROW_STREAM: (rb"\xff\xff\xff\xff", None),
    ORC: (rb"ORC", None),
    ZIP: (rb"PK\x03\x04|PK\x05\x06", None),
    GZIP: (rb"\x1f\x8b", None),
    BZIP2: (rb"BZh[1-9](1AY&SY|\x17rE8P)", None),
    XZ: (rb"\xfd7zXZ\0|\]\0\0", None),
    ZSTD: (rb"\x28\xb5\x2f\xfd|[P-_]\*M\x18", None),
    LZ4: (rb"\x04\x22M\x18", None),
    "a 7z or RAR archive": (rb"7z\xbc\xaf|Rar!\x1a", _UNPACK),
    "an old or a locked Excel workbook": (rb"\xd0\xcf\x11\xe0", "Save it as .xlsx with no password, or as CSV."),
    "a Feather file of version 1": (rb"FEA1", "Save it again as version 2, or as Parquet."),
    "a SQLite database": (rb"SQLite format 3\0", _QUERY),
    "a DuckDB database": (rb".{8}DUCK", _QUERY),
    "a Python pickle": (rb"\x80[\x02-\x05]", _UNPICKLE),
    "an Avro file": (rb"Obj\x01", _EXPORT),
    "an HDF5 file": (rb"\x89HDF", _EXPORT),
    NUMPY: (rb"\x93NUMPY", _EXPORT),
    "an R data file": (rb"RDX[23]\n|X\n\0\0", _EXPORT),
    "a Stata or SPSS file": (rb"<stata_dta>|\$FL[23]", _EXPORT),
}
REMEDIES = {kind: remedy for kind, (_, remedy) in _BINARY.items() if remedy is not None} | {
    OPEN_DOCUMENT: "Save it as .xlsx or CSV.",
    JSON: "If it holds observations, save it with one object a line, under a name that ends in .jsonl.",
    INSPECT: "Give the path of the log itself, unpacked, under a name that ends in .eval or .json as Inspect's did.",
}


def _kind_of_text(text: bytes) -> str:
    is_object = text.startswith(b"{")
    if is_object and not re.search(rb"[\r\n]\{", text):
        if re.search(rb'"eval"\s*:\s*\{', text) and re.search(rb'"(task|run_id)"\s*:', text):
            return INSPECT
        if re.match(rb"\{\s*[\r\n]", text):
            return JSON
    if is_object:
        return JSON_LINES
    return JSON if re.match(rb'\[\s*\{\s*"', text) else TEXT


def kind_of(head: bytes) -> str:
    """The kind of a file that starts with these `HEAD_BYTES`."""
    # A header may well start with ORCID or PAR1, but text has no control characters.
    if re.search(rb"[\0-\x08\x0e-\x19]", head[:512]) or head.startswith(b"BZh"):
        for kind, (signature, _) in _BINARY.items():
            if re.match(signature, head, re.DOTALL):
                return kind
    return _kind_of_text(head.removeprefix(b"\xef\xbb\xbf").lstrip())
