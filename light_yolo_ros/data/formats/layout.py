"""How labelled sets name their splits and pair labels with images."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from ...errors import DataError
from ..images import find_files, find_images
from ..labels import LabelledSet, read_lines

Splits = dict[str, Callable[[], LabelledSet]]

_SPLIT_WORDS = {
    "train": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
}


def split_named(name: str) -> str | None:
    """Read `val` out of `valid` or `instances_val2017`."""
    words = re.findall("[a-z]+", name.lower())
    return next((_SPLIT_WORDS[word] for word in words if word in _SPLIT_WORDS), None)


def by_stem(folder: Path, paths: Iterable[Path]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in paths:
        if found.setdefault(path.relative_to(folder).with_suffix("").as_posix(), path) != path:
            raise DataError(f"{path} shares its name with another file, so its labels are unclear")
    return found


def listed_splits(
    lists: Path,
    images: Path,
    labels: Path,
    suffix: str,
    read: Callable[[list[tuple[Path, Path | None]]], LabelledSet],
) -> Splits:
    """Splits given as text files of names, each an image with a label file of the same name."""
    label_files = by_stem(labels, find_files(labels, suffix))
    image_files = by_stem(images, find_images(images))

    def read_names(names: Iterable[str]) -> LabelledSet:
        return read([(image_files.get(n, images / f"{n}.jpg"), label_files.get(n)) for n in names])

    listed: Splits = {
        _SPLIT_WORDS[file.stem.lower()]: partial(read_names, read_lines(file))
        for file in find_files(lists, ".txt")
        if file.stem.lower() in _SPLIT_WORDS
    }
    return listed or {"all": partial(read_names, sorted({*image_files, *label_files}))}
