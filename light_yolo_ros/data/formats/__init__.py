"""One reader per label format. Each has `recognises(path)` and `splits(path)`."""

from collections.abc import Callable
from pathlib import Path

from ...errors import DataError
from ..labels import LabelledSet
from . import acfr, coco, voc, yolo

__all__ = ["is_labelled", "read_every_split", "read_split", "splits"]

_READERS = (acfr, voc, yolo, coco)


def is_labelled(path: Path) -> bool:
    return any(reader.recognises(path) for reader in _READERS)


def splits(path: Path) -> dict[str, Callable[[], LabelledSet]]:
    """Return a reader for each of `train`, `val` and `test` that exists, or else for `all`."""
    if not path.exists():
        raise DataError(f"{path} does not exist")
    for reader in _READERS:
        if reader.recognises(path):
            return dict(reader.splits(path))
    raise DataError(f"{path} is not in the YOLO, COCO, Pascal VOC or ACFR layout: see docs/data.md")


def read_split(path: Path, *preferred: str) -> LabelledSet:
    """Read the first of the `preferred` splits that the set has."""
    available = splits(path)
    for name in preferred:
        if name in available:
            found = available[name]()
            if not found.labelled().samples:
                raise DataError(f"the {name} split of {path} has no labelled images")
            return found
    raise DataError(
        f"{path} has no {' or '.join(preferred)} split; it has: {', '.join(available) or 'none'}"
    )


def read_every_split(path: Path) -> LabelledSet:
    parts = [read() for read in splits(path).values()]
    names = tuple(dict.fromkeys(name for part in parts for name in part.class_names))
    merged = LabelledSet(names, list({s.path: s for part in parts for s in part.samples}.values()))
    if not merged.labelled().samples:
        raise DataError(f"{path} has no labelled images")
    return merged
