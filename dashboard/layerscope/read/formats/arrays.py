"""NumPy arrays. Their axes become columns, whose roles are guessed like any other's."""

import math
import zipfile
from typing import IO, Any

import numpy as np

from layerscope.config.limits import Limits
from layerscope.errors import ReadError, quoted
from layerscope.read.formats import nested
from layerscope.read.sheet import Array, Column, Dialect, Sheet

_PICKLED = (
    "pickled objects, which are never loaded because they can run code. "
    "If you trust it, run: layerscope convert --trust-pickle PATH -o FOLDER"
)


def unmasked(value: Any) -> Any:
    """A masked array of numbers with NaN in its masked cells; anything else as it is."""
    is_masked = isinstance(value, np.ma.MaskedArray) and value.dtype.kind in "biuf"
    return np.ma.filled(value.astype(float), np.nan) if is_masked else value


def from_array(array: Array) -> Sheet:
    if array.dtype.names:
        return Sheet(
            tuple(Column.of_values(n, array[n].ravel().tolist()) for n in array.dtype.names)
        )
    if array.dtype.kind not in "iufb":
        raise ReadError(f"It holds {array.dtype} values. Save real numbers.")
    if not array.size:
        raise ReadError("It holds no numbers.")
    array = array.squeeze()
    if array.ndim == 2 and array.shape[1] == 2 and counts_layers(array[:, 0], array[:, 1]):
        return Sheet((Column("index", array[:, 0].copy()), Column("value", array[:, 1].copy())))
    axes = [
        Column(f"axis_{number}", positions.ravel(), origin="array axis")
        for number, positions in enumerate(np.indices(array.shape, dtype=np.int32))
    ]
    return Sheet((*axes, Column("value", array.astype(np.float64).ravel())))


def counts_layers(first: Array, others: Array) -> bool:
    """A first column that counts up beside fractions is the layer, not a matrix's first head."""
    if len(first) < 3 or first.dtype.kind == "b" or not (first == first.round()).all():
        return False
    return bool((np.diff(first) > 0).mean() > 0.7 and (others != others.round()).any())


def header(stream: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    is_old = np.lib.format.read_magic(stream) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0
    return read(stream)


def load(stream: IO[bytes], limits: Limits) -> Array:
    """Check the header before reading the numbers, so that a dump of activations costs nothing."""
    shape, _, dtype = header(stream)
    if dtype.hasobject:
        raise ReadError(f"It holds {_PICKLED}")
    size = math.prod(shape) * max(1, dtype.itemsize // 64)
    limits.check("array_cells", size, f"An array of shape {shape} is too large for results")
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)


def read(stream: IO[bytes], limits: Limits, dialect: Dialect) -> list[Sheet]:
    array = load(stream, limits)
    flags = ["Only the first of its arrays is read. Save each in its own file, or use np.savez."]
    flags *= stream.read(6) == np.lib.format.MAGIC_PREFIX
    has_lists = any(array.dtype[name].shape for name in array.dtype.names or ())
    sheets = from_named({"arr_0": array}, limits, dialect) if has_lists else [from_array(array)]
    return [sheet.flagged(*flags) for sheet in sheets]


def read_archive(archive: zipfile.ZipFile, limits: Limits, dialect: Dialect) -> list[Sheet]:
    limits.check("columns", len(archive.namelist()), "It has too many arrays")
    named, pickled, total = {}, [], 0
    for member in archive.namelist():
        with archive.open(member) as stream:
            name = member.removesuffix(".npy")
            if header(stream)[2].hasobject:
                pickled.append(name)
                continue
            stream.seek(0)
            named[name] = array = load(stream, limits)
        total += array.size
        limits.check("array_cells", total, "Its arrays are too large for results")
    if pickled and not any(array.ndim and array.dtype.kind in "iuf" for array in named.values()):
        raise ReadError(f"It holds {_PICKLED}")
    flags = [f"{quoted(pickled)} is left out. It holds {_PICKLED}"] if pickled else []
    return [sheet.flagged(*flags) for sheet in from_named(named, limits, dialect)]


def from_named(arrays: dict[str, Array], limits: Limits, dialect: Dialect) -> list[Sheet]:
    """Named arrays are read as a JSON object of lists would be."""
    document = {name: _listed(array) for name, array in arrays.items()}
    return nested.flatten(
        document["arr_0"] if list(document) == ["arr_0"] else document, limits, dialect
    )


def _listed(array: Array) -> Any:
    """A structured array is a list of records."""
    if not array.dtype.names:
        return (array.astype(str) if array.dtype.kind in "SM" else array).tolist()
    if array.ndim:
        return [_listed(array[index, ...]) for index in range(len(array))]
    return {name: _listed(array[name]) for name in array.dtype.names}
