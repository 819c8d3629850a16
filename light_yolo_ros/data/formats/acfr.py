"""The ACFR Orchard Fruit layout: images/, annotations/*.csv and sets/*.txt."""

import csv
from functools import partial
from pathlib import Path

from ...errors import DataError
from ..images import find_files
from ..labels import Label, LabelledSet, Sample, corners, numbers, read_text
from .layout import Splits, listed_splits

# The files name no class; the publishers keep each fruit in a folder of its own.
_FRUIT_BY_FOLDER = {"almonds": "almond", "apples": "apple"}


def recognises(path: Path) -> bool:
    return bool(find_files(path / "annotations", ".csv"))


def splits(path: Path) -> Splits:
    read = partial(_read, _FRUIT_BY_FOLDER.get(path.resolve().name, "mango"))
    return listed_splits(path / "sets", path / "images", path / "annotations", ".csv", read)


def _read(fruit: str, pairs: list[tuple[Path, Path | None]]) -> LabelledSet:
    samples = [Sample(image, _labels(file, fruit) if file else None) for image, file in pairs]
    return LabelledSet((fruit,), samples)


def _labels(file: Path, fruit: str) -> list[Label]:
    reader = csv.reader(read_text(file).splitlines())
    rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
    header = [name.strip().lower() for name in rows[0][1]] if rows else []
    is_circle = "radius" in header
    wanted = ("c-x", "c-y", "radius") if is_circle else ("x", "y", "dx", "dy")
    if rows and not set(wanted) <= set(header):
        raise DataError(
            f"{file}:{rows[0][0]}: expected the header, with commas: #item,x,y,dx,dy,label"
        )
    labels = []
    for line, row in rows[1:]:
        place = f"{file}:{line}"
        if len(row) != len(header):
            raise DataError(f"{place}: {len(row)} values under {len(header)} column names")
        x, y, *size = numbers((row[header.index(name)] for name in wanted), place)
        if is_circle:
            x, y, size = x - size[0], y - size[0], [2 * size[0]] * 2
        labels.append(Label(fruit, corners(x, y, size[0], size[1], place)))
    return labels
