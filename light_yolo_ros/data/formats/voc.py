"""Pascal VOC: one XML file per image."""

from pathlib import Path
from xml.etree import ElementTree

from ...errors import DataError
from ..images import find_files
from ..labels import Label, LabelledSet, Sample, corners, numbers
from .layout import Splits, listed_splits, split_named


def recognises(path: Path) -> bool:
    return bool(find_files(path, ".xml")) and not (path / "data.yaml").exists()


def splits(path: Path) -> Splits:
    folders = {child.name.lower(): child for child in path.iterdir() if child.is_dir()}
    nested = {split: child for name, child in folders.items() if (split := split_named(name))}
    if nested:
        return {split: splits(child)["all"] for split, child in nested.items()}
    images = folders.get("jpegimages", folders.get("images", path))
    labels = folders.get("annotations", path)
    return listed_splits(path / "ImageSets" / "Main", images, labels, ".xml", _read)


def _read(pairs: list[tuple[Path, Path | None]]) -> LabelledSet:
    samples = [_sample(image, file) if file else Sample(image, None) for image, file in pairs]
    names = {label.class_name for sample in samples for label in sample.labels or ()}
    return LabelledSet(tuple(sorted(names)), samples)


def _sample(image: Path, file: Path) -> Sample:
    try:
        root = ElementTree.parse(file).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise DataError(f"{file}: {error}") from error
    if root.tag != "annotation":
        raise DataError(f"{file}: expected a Pascal VOC <annotation>, not <{root.tag}>")
    labels = []
    for index, item in enumerate(root.findall("object"), 1):
        place, name = f"{file}, object {index}", item.findtext("name", "").strip()
        if not name:
            raise DataError(f"{place}: it has no <name>")
        sides = (item.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax"))
        left, top, right, bottom = numbers(sides, place)
        labels.append(Label(name, corners(left, top, right - left, bottom - top, place)))
    stated = (root.findtext(f"size/{side}") or 0 for side in ("width", "height"))
    width, height = map(int, numbers(stated, f"{file}, size"))
    return Sample(image, labels, stated_wh=(width, height) if width and height else None)
