"""COCO: one JSON file per split."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import DataError
from ..images import find_files, find_images
from ..labels import Label, LabelledSet, Sample, corners, numbers
from .layout import Splits, split_named

UNNAMED = "object"


def recognises(path: Path) -> bool:
    return bool(_files(path))


def splits(path: Path) -> Splits:
    files = _files(path)
    if path.is_file():
        return {"all": partial(_read, path)}
    found: dict[str, Path] = {}
    for file in files:
        split = split_named(file.relative_to(path).as_posix()) or "all"
        if found.setdefault(split, file) != file:
            raise DataError(f"both {found[split]} and {file} could be the {split} split: name one")
    return {split: partial(_read, file) for split, file in found.items()}


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path] if path.suffix.lower() == ".json" else []
    files = find_files(path, ".json")
    return [file for file in files if file.name.startswith("instances")] or files


def _read(file: Path) -> LabelledSet:
    try:
        return _parse(json.loads(file.read_bytes()), file)
    except KeyError as error:
        raise DataError(f"{file} is not COCO data: it lacks {error}") from error
    except (ValueError, TypeError, AttributeError, IndexError) as error:
        raise DataError(f"{file} is not COCO data: {error}") from error


def _parse(content: Any, file: Path) -> LabelledSet:
    names = {str(c["id"]): str(c["name"]).strip() or UNNAMED for c in content["categories"]}
    labels: dict[str, list[Label]] = {str(image["id"]): [] for image in content["images"]}
    if len(labels) != len(content["images"]):
        raise DataError(f"{file}: two images share an id")
    for index, item in enumerate(content["annotations"]):
        place = f"{file}, annotation {item.get('id', index)}"
        image_id, category_id = str(item["image_id"]), str(item["category_id"])
        if image_id not in labels or category_id not in names:
            raise DataError(f"{place}: image {image_id} or category {category_id} is not listed")
        if not item.get("iscrowd"):
            labels[image_id].append(_label(item, names[category_id], place))
    locate = _ImageFinder(file)
    samples = [
        Sample(
            locate(image["file_name"]),
            labels[str(image["id"])],
            stated_wh=(int(image["width"]), int(image["height"])) if image.get("width") else None,
        )
        for image in content["images"]
    ]
    return LabelledSet(tuple(dict.fromkeys(names.values())), samples)


def _label(item: Any, name: str, place: str) -> Label:
    polygons, outline = item.get("segmentation"), None
    if isinstance(polygons, list) and len(polygons) == 1:
        outline = np.array(polygons[0], np.float32).reshape(-1, 2)
    left, top, width, height = numbers(item["bbox"], place)
    return Label(name, corners(left, top, width, height, place), outline)


class _ImageFinder:
    """COCO does not say where its images are: take those of that name, nearest the split."""

    def __init__(self, file: Path) -> None:
        folder = file.resolve().parent
        self.root = folder.parent if folder.name.lower() == "annotations" else folder
        self.split = split_named(file.stem)
        self.by_name: dict[str, list[Path]] = {}
        for path in find_images(self.root):
            self.by_name.setdefault(path.name, []).append(path)

    def __call__(self, file_name: str) -> Path:
        stated = Path(file_name.replace("\\", "/"))
        named = self.by_name.get(stated.name, [])
        found = [p for p in named if p.parts[-len(stated.parts) :] == stated.parts] or named
        if len(found) > 1:
            found = [
                p for p in found if split_named(str(p.parent.relative_to(self.root))) == self.split
            ]
            if len(found) != 1:
                raise DataError(f"several images below {self.root} are named {file_name}")
        return found[0] if found else self.root / stated
