"""From a file's bytes to sheets. The content decides the format, not the extension."""

import codecs
import gzip
import os
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple, cast

from charset_normalizer import from_bytes

from layerscope.config.limits import MEGABYTE, Limits
from layerscope.errors import ReadError
from layerscope.lazy import cached_property
from layerscope.read.detect import headers
from layerscope.read.formats import (
    arrays,
    delimited,
    documents,
    events,
    model_summary,
    notebook,
    notebook_outputs,
    printed,
    printed_frames,
    tensors,
    typed_tables,
    typeset,
    workbook,
    yaml_text,
)
from layerscope.read.joining import Member
from layerscope.read.redividing import successor
from layerscope.read.sheet import Dialect, Sheet
from layerscope.read.trackers.finding import is_events

_PICKLE = (
    "Pickles are never loaded, because they can run code. If you trust it, turn it into files "
    "that are read with: layerscope convert --trust-pickle PATH -o FOLDER"
)
_CONVERT = "This format is not read. Save it as CSV, Parquet, JSON, .xlsx or .npy."
REFUSED_SUFFIXES = {
    **dict.fromkeys((".pkl", ".pickle", ".pt", ".pth", ".joblib"), _PICKLE),
    **dict.fromkeys((".xls", ".ods", ".h5", ".hdf5", ".mat", ".feather", ".rds"), _CONVERT),
}
_KINDS: dict[str, printed.Kind] = {".log": "log", ".out": "log", ".csv": "table", ".tsv": "table"}
_LARGEST_LOG_MB = 20
_CUT_LINES = (
    "Its lines have no form that is read, so they were cut into columns at spaces or colons. "
    "If that is wrong, give patterns for the “lines”."
)
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_LOGGED = rb"(?:\[[^\[\]{}\"\n]*\][ \t:|-]*)+[^\s\[,/]"
"""`[12:00:01][INFO] Started` opens with a bracket too."""
_JSON_START = re.compile(rb"\s*(?://[^\n]*\n\s*)*(?:\{|(?!%b)\[\s*[-\d\[({\"'\]NnI])" % _LOGGED)
_FENCE = re.compile(rb"\s*```\w*\r?\n(.*)```\s*", re.DOTALL)


@lru_cache(maxsize=50_000)
def suffix(name: str) -> str:
    return PurePosixPath(name.lower().removesuffix(".gz")).suffix


def is_log(name: str) -> bool:
    return _KINDS.get(suffix(name)) == "log"


def is_notebook(name: str) -> bool:
    return suffix(name) == notebook_outputs.SUFFIX


def outputs_by_layer(path: str) -> list[notebook_outputs.Output]:
    """For a look into a notebook. None where it cannot be read."""
    with suppress(ReadError), plain_errors():
        return [own for own in notebook_outputs.outputs(Path(path).read_bytes()) if own.is_by_layer]
    return []


@dataclass(frozen=True)
class File:
    """What a format's reader is given."""

    stream: BinaryIO
    name: str
    """Its path as its owner knows it."""
    limits: Limits
    dialect: Dialect

    @cached_property
    def data(self) -> bytes:
        """Its text as UTF-8."""
        return _as_utf8(self.stream.read())


def decoded(data: bytes) -> str:
    return _as_utf8(data).decode()


def _as_utf8(data: bytes) -> bytes:
    """Most files are UTF-8 already, and are then neither guessed at nor copied."""
    text = data if 0 not in data[:8] and _is_utf8(data) else _recoded(data)
    head = (text or b"")[:16_000].decode(errors="ignore")[:4000]
    if text is None or len(_CONTROL.findall(head)) > 2 + len(data[:4000]) / 50:
        raise ReadError(f"It is not text. {_CONVERT}")
    # Files joined with cat have a mark at the start of each.
    return text if text.isascii() else text.replace(codecs.BOM_UTF8, b"")


def _is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False


def _recoded(data: bytes) -> bytes | None:
    fitting = from_bytes(data, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False)
    return str(fitting[0]).encode() if fitting else None


class Format(NamedTuple):
    suffixes: tuple[str, ...]
    """Which files of a folder are tried."""
    recognises: Callable[[bytes, str], object]
    """From the first 16 bytes and the name."""
    read: Callable[[File], list[Sheet]]


def read_file(path: Path, name: str, limits: Limits, dialect: Dialect | None = None) -> list[Sheet]:
    """Read the file at `path`, which its owner knows as `name`. Raises only ReadError."""
    if cause := REFUSED_SUFFIXES.get(suffix(name)):
        raise ReadError(cause)
    with plain_errors(), path.open("rb") as stream:
        limits.check("file_mb", path.stat().st_size / MEGABYTE, "It is too large")
        file = File(stream, name, limits, dialect or Dialect())
        sheets = [headers.with_guess(sheet) for sheet in _read(file, FORMATS)]
    if not sheets:
        raise ReadError("It holds no numbers.")
    return sheets


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except ReadError:
        raise
    except PermissionError as error:
        raise ReadError("It may not be read. Check its permissions.") from error
    except Exception as error:
        # The libraries behind the binary formats raise all kinds of error on damaged input.
        detail = getattr(error, "strerror", None) or str(error).partition("\n")[0][:120]
        raise ReadError(
            f"It is damaged or half written ({detail or type(error).__name__}). Write it again."
        ) from error


def read_again(member: Member, dialect: Dialect, limits: Limits) -> list[Sheet]:
    """All the tables of its file, in a declared dialect."""
    stated = replace(dialect, is_former=member.sheet.dialect.is_former)
    return read_file(Path(member.path), member.name, limits, stated)


def sheets_of(members: Sequence[Member], dialect: Dialect, limits: Limits) -> list[Sheet]:
    """The members' sheets, read again from their files where a dialect is declared."""
    sheets = [member.sheet for member in members]
    for index, member in enumerate(members if dialect != Dialect() else ()):
        try:
            found = read_again(member, dialect, limits)
        except ReadError as error:
            if len({own.name for own in members}) == 1:
                raise
            cure = "Or leave that file out of the study."
            raise ReadError(f"In “{member.name}”: {error} {cure}") from error
        sheet = successor(member.sheet, found, dialect.keys)
        if not sheet.columns:
            raise ReadError(" ".join(sheet.flags))
        sheets[index] = replace(sheet, place=member.sheet.place, settings=member.sheet.settings)
    return sheets


def _read(file: File, formats: Sequence[Format]) -> list[Sheet]:
    head = file.stream.read(16)
    file.stream.seek(0)
    return next((f.read for f in formats if f.recognises(head, file.name)), _read_text)(file)


def _refuse_unread(file: File) -> None:
    """Text past a limit, before all of it is in memory and decoded."""
    size = file.stream.seek(0, os.SEEK_END)
    file.stream.seek(0)
    head, dialect = file.stream.read(4 * MEGABYTE).removeprefix(codecs.BOM_UTF8), file.dialect
    if suffix(file.name) in yaml_text.SUFFIXES:
        yaml_text.check_size(size, file.limits)
    elif _JSON_START.match(head) and not (dialect.separator or dialect.header or dialect.lines):
        documents.check_size(size, file.limits)
    elif not dialect.lines:
        delimited.check_extent(head, file.stream, size, file.limits, dialect)
    file.stream.seek(0)


def _read_text(file: File) -> list[Sheet]:
    _refuse_unread(file)
    if not (fenced := _FENCE.fullmatch(file.data)):
        return _read_unfenced(file.data, file)
    lines = range(file.data.count(b"\n", 0, fenced.start(1)) + 1, len(file.data))
    return [sheet.on_lines(lines) for sheet in _read_unfenced(fenced[1], file)]


def _read_unfenced(data: bytes, file: File) -> list[Sheet]:
    limits, dialect = file.limits, file.dialect
    if not data or data.isspace():
        raise ReadError("It is empty.")
    if suffix(file.name) in yaml_text.SUFFIXES:
        return yaml_text.read(data.decode(), limits, dialect)
    is_table = dialect.separator or dialect.header
    if _JSON_START.match(data) and not (is_table or dialect.lines):
        return documents.read(data.decode(), limits, dialect)
    largest = (_LARGEST_LOG_MB if is_log(file.name) else 1) * MEGABYTE
    may_be_printed = dialect.lines or (len(data) < largest and not is_table)
    kind = _KINDS.get(suffix(file.name), "text")
    if may_be_printed and kind != "table" and not dialect.lines and b"  \\" in data:
        data = typeset.unwrapped(data.decode()).encode()
    if may_be_printed and (sheets := printed.read(data.decode(), limits, dialect, kind)):
        return sheets
    if not may_be_printed or kind == "table":
        return documents.expand_lists(delimited.read(data, limits, dialect), limits)
    text = data.decode()
    if summary := model_summary.read(text):
        return printed.loosely(text, limits) or summary
    if frames := printed_frames.read(text, lambda rest: printed.loosely(rest, limits)):
        return frames
    try:
        sheet = delimited.read(data, limits, dialect)
    except ReadError:
        if sheets := printed.ruled_tables(text, limits) or printed.loosely(text, limits):
            return sheets
        raise
    sheets = printed.ruled_tables(text, limits, sheet)
    cuts_clocks = delimited.cuts_clocks(sheet, text)
    if not sheets and (cuts_clocks or delimited.is_split_prose(sheet)):
        sheets = printed.loosely(text, limits)
        if cuts_clocks or (kind == "log" and sheet.dialect.separator in " :"):
            sheet = replace(sheet, guesses=(_CUT_LINES, *sheet.guesses))
    return sheets or documents.expand_lists(sheet, limits)


def _read_notebook(file: File) -> list[Sheet]:
    as_log = replace(file, name="output.log")

    def read_output(text: str) -> list[Sheet]:
        return _read_unfenced(text.encode(errors="replace"), as_log)

    return notebook.read(file.data, file.limits, file.dialect, read_output)


def _read_gzip(file: File) -> list[Sheet]:
    with gzip.open(file.stream) as source, tempfile.TemporaryFile() as target:
        while block := source.read(MEGABYTE):
            target.write(block)
            file.limits.check("decompressed_mb", target.tell() / MEGABYTE, "It unpacks to too much")
        target.seek(0)
        return _read(replace(file, stream=cast(BinaryIO, target)), FORMATS[1:])


def _read_zip(file: File) -> list[Sheet]:
    with zipfile.ZipFile(file.stream) as archive:
        names = archive.namelist()
        if any(name.endswith(".pkl") for name in names):
            raise ReadError(_PICKLE)
        size = sum(member.file_size for member in archive.infolist())
        file.limits.check("decompressed_mb", size / MEGABYTE, "It unpacks to too much")
        if all(name.endswith(".npy") for name in names):
            return arrays.read_archive(archive, file.limits, file.dialect)
    if any(name.startswith("xl/") for name in names):
        return workbook.read(file.stream, file.limits, file.dialect)
    raise ReadError("It is a zip archive. Unpack it and open the folder.")


def _refuse_pickle(file: File) -> list[Sheet]:
    raise ReadError(_PICKLE)


def _starts(mark: bytes) -> Callable[[bytes, str], object]:
    return lambda head, _: re.match(mark, head)


# The first that recognises a file reads it, and what none recognises is text.
FORMATS = (
    Format((), _starts(b"\x1f\x8b"), _read_gzip),
    Format(
        (".parquet", ".pq"),
        _starts(b"PAR1"),
        lambda f: typed_tables.read_parquet(f.stream, f.limits),
    ),
    Format((".npy",), _starts(b"\x93NUMPY"), lambda f: arrays.read(f.stream, f.limits, f.dialect)),
    Format((".npz", ".xlsx", ".xlsm"), _starts(b"PK\x03\x04"), _read_zip),
    Format(
        (),
        lambda head, name: is_events(name) or head[:8] == b"\x18" + bytes(7),
        lambda f: [events.read(f.stream, f.limits)],
    ),
    Format(
        (".safetensors",),
        lambda head, _: tensors.is_safetensors(head[:10]),
        lambda f: arrays.from_named(tensors.load(f.stream, f.limits), f.limits, f.dialect),
    ),
    Format((), lambda _, name: is_notebook(name), _read_notebook),
    Format((), _starts(rb"\x80[\x02-\x05]"), _refuse_pickle),
)
_TEXT_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".dat", ".psv", ".json", ".jsonl", ".ndjson")
DATA_SUFFIXES = frozenset(_TEXT_SUFFIXES).union(
    yaml_text.SUFFIXES, *(own.suffixes for own in FORMATS)
)
