"""A simulated row of mango trees, seen by a camera that drives along it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from ..core.camera_model import CameraModel
from ..core.detections import Detections, Floats, Image, Ints, Size, size_wh
from .textures import leaf, paste, smooth_noise

FOCAL_PER_WIDTH = 0.85
SPEED = 0.25  # metres a second
CANOPY_DEPTH = 1.8
SEGMENT = 0.5  # metres of row that are generated at once
LEAVES_PER_SEGMENT = 14
MIN_VISIBLE = 0.3
HOLES = 0.2
_LIGHT = np.array((-0.4, -0.6, -0.7)) / np.linalg.norm((-0.4, -0.6, -0.7))
_SKINS = np.array(((70, 170, 125), (75, 185, 170), (85, 160, 110), (120, 150, 165)), np.float32)
_STALK = (60, 95, 115)
_BLUSH = np.array((95, 85, 185), np.float32)


@dataclass(frozen=True, eq=False)
class Fruit:
    """An upright ellipsoid, in metres: x along the row, y down, z away from the camera."""

    number: int
    centre: Floats
    radii: Floats
    skin: Floats
    blush: float

    @classmethod
    def random(cls, number: int, centre: Sequence[float], rng: np.random.Generator) -> "Fruit":
        radius = rng.uniform(0.034, 0.045)
        radii = np.array((radius, radius * rng.uniform(1.25, 1.4), radius))
        skin = _SKINS[rng.integers(len(_SKINS))] * rng.uniform(0.85, 1.1)
        return cls(number, np.array(centre), radii, skin, rng.uniform(0, 1) ** 2)


@dataclass(frozen=True, eq=False)
class Leaf:
    centre: Floats
    sprite: Floats
    length: float
    degrees: float


@dataclass(frozen=True, eq=False)
class View:
    image: Image
    truth: Detections  # the visible part of each fruit; `scores` is the share that shows
    fruit: Sequence[Fruit]  # in the order of `truth`, placed in the camera's frame
    depth: Floats  # exact, in metres

    def measured_depth(self, rng: np.random.Generator) -> NDArray[np.uint16]:
        """Millimetres as a stereo camera gives them: noise that grows with range, and holes."""
        size = size_wh(self.image)
        patches = (size[0] // 12, size[1] // 12)
        grain = smooth_noise(rng, size, (size[0] // 3, size[1] // 3))[..., 0]
        noisy = self.depth + grain * (0.001 + 0.003 * self.depth**2)
        gaps = smooth_noise(rng, size, patches)[..., 0]
        is_hole = gaps > np.quantile(gaps[::5, ::5], 1 - HOLES)
        return np.where(is_hole, 0, noisy * 1000 + 0.5).astype(np.uint16)


class Orchard:
    def __init__(self, frame_wh: Size = (640, 480), seed: int = 0) -> None:
        self.frame_wh, self._seed = frame_wh, seed
        self.focal = FOCAL_PER_WIDTH * max(frame_wh)
        middle = (np.array(frame_wh) - 1) / 2
        self.camera = CameraModel(
            frame_wh, np.array(((self.focal, 0, middle[0]), (0, self.focal, middle[1]), (0, 0, 1)))
        )
        self._canopy = _canopy(
            frame_wh, self.focal * 0.2 / CANOPY_DEPTH, np.random.default_rng(seed)
        )

    def at(self, seconds: float) -> View:
        """Render what the camera sees as it drives, swaying, along the row."""
        position = np.array(
            (SPEED * seconds, 0.02 * np.sin(2.1 * seconds), 0.03 * np.sin(1.3 * seconds))
        )
        nearest = int(position[0] // SEGMENT)
        things = [t for i in range(nearest - 3, nearest + 4) for t in _segment(self._seed, i)]
        return self.render(things, position)

    def wall(self, count: int) -> View:
        """Render exactly `count` fruit in a grid, for timing at a known number of boxes."""
        rng, (width, height) = np.random.default_rng(self._seed), self.frame_wh
        columns = max(int(np.ceil(np.sqrt(count * 1.3 * width / height))), 6)
        rows, distance = -(-count // columns), self.focal * 0.115 * columns / width
        cells = [
            ((i % columns + 0.5) / columns - 0.5, (i // columns + 0.5) / rows - 0.5)
            for i in range(count)
        ]
        places = [
            (*(np.multiply(cell, self.frame_wh) * distance / self.focal), distance)
            for cell in cells
        ]
        return self.render(
            [Fruit.random(i, place, rng) for i, place in enumerate(places)][::-1], np.zeros(3)
        )

    def render(self, things: Sequence[Fruit | Leaf], position: Floats) -> View:
        slide = np.eye(2, 3)
        slide[:, 2] = -position[:2] * self.focal / CANOPY_DEPTH
        image = cv2.warpAffine(self._canopy, slide, self.frame_wh, borderMode=cv2.BORDER_WRAP)
        canvas = _Canvas(np.asarray(image), self.focal, CANOPY_DEPTH - position[2])
        for thing in sorted(things, key=lambda thing: -thing.centre[2]):
            if isinstance(thing, Fruit):
                canvas.draw_fruit(thing, thing.centre - position)
            else:
                canvas.draw_leaf(thing, thing.centre - position)
        return View(
            np.asarray(cv2.GaussianBlur(canvas.image, (3, 3), 0.6)), *canvas.truth(), canvas.depth
        )


class _Canvas:
    """Things are drawn from the back to the front, in the camera's frame."""

    def __init__(self, image: Image, focal: float, backdrop: float) -> None:
        self.image, self.focal = image, focal
        self.depth: Floats = np.full(image.shape[:2], backdrop, np.float32)
        self.size_wh = np.array(image.shape[1::-1])
        self.owner: Ints = np.full(image.shape[:2], -1, np.int16)
        self.drawn: list[tuple[Fruit, tuple[slice, slice], float]] = []

    def project(self, point: Floats) -> Floats:
        return point[:2] * self.focal / point[2] + self.size_wh / 2

    def draw_leaf(self, item: Leaf, centre: Floats) -> None:
        scale = item.length * self.focal / centre[2] / len(item.sprite)
        window, alpha = paste(self.image, item.sprite, self.project(centre), scale, item.degrees)
        self.owner[window][alpha > 0.5] = -1
        self.depth[window][alpha > 0.5] = centre[2]

    def draw_fruit(self, fruit: Fruit, centre: Floats) -> None:
        reach = 1.3 * fruit.radii[:2] * self.focal / centre[2] + 1
        left, top = np.clip(self.project(centre) - reach, 0, self.size_wh).astype(int)
        right, bottom = np.clip(self.project(centre) + reach, 0, self.size_wh).astype(int)
        if left == right or top == bottom:
            return
        root, tip = (
            self.project(np.add(centre, (0, rise, 0))).astype(int).tolist() for rise in (0, -0.11)
        )
        thickness = int(0.004 * self.focal / centre[2]) + 1
        cv2.line(self.image, root, tip, _STALK, thickness, cv2.LINE_AA)

        # Where each pixel's ray meets the ellipsoid, found in the space where it is a unit sphere.
        pixels = np.dstack(np.meshgrid(np.arange(left, right), np.arange(top, bottom))) + 0.5
        rays = np.dstack(((pixels - self.size_wh / 2) / self.focal, np.ones(pixels.shape[:2])))
        rays, middle = rays / fruit.radii, centre / fruit.radii
        square, along = (rays * rays).sum(axis=2), rays @ middle
        discriminant = along**2 - square * (middle @ middle - 1)
        hit = discriminant > 0
        depth = (along[hit] - np.sqrt(discriminant[hit])) / square[hit]
        window = slice(top, bottom), slice(left, right)
        self.image[window][hit] = _shade(fruit, rays[hit] * depth[:, None] - middle)
        self.depth[window][hit] = depth
        self.owner[window][hit] = len(self.drawn)
        whole_area = np.pi * (fruit.radii[:2] * self.focal / centre[2]).prod()
        self.drawn.append((replace(fruit, centre=centre), window, float(whole_area)))

    def truth(self) -> tuple[Detections, list[Fruit]]:
        rows, visible = [], []
        for index, (fruit, window, whole_area) in enumerate(self.drawn):
            shown = (self.owner[window] == index).astype(np.uint8)
            if (share := min(shown.sum() / whole_area, 1)) >= MIN_VISIBLE:
                x, y, width, height = cv2.boundingRect(shown)
                x, y = x + window[1].start, y + window[0].start
                rows.append((x, y, x + width, y + height, share))
                visible.append(fruit)
        table = np.array(rows, np.float32).reshape(-1, 5)
        numbers = np.array([fruit.number for fruit in visible], np.int64)
        return Detections(table[:, :4], table[:, 4], np.zeros_like(numbers), numbers), visible


def _shade(fruit: Fruit, normals: Floats) -> Floats:
    lit = np.maximum(normals @ _LIGHT, 0)[:, None]
    blush = fruit.blush * np.clip(0.3 - normals[:, 1:2], 0, 1)
    colour = fruit.skin * (1 - blush) + _BLUSH * blush
    return np.clip(colour * (0.45 + 0.65 * lit) + 45 * lit**14, 0, 255)


@functools.lru_cache(maxsize=16)
def _segment(seed: int, index: int) -> list[Fruit | Leaf]:
    rng = np.random.default_rng((seed, index % 2**32))

    def place(near: float, far: float, spread: float) -> tuple[float, float, float]:
        depth = rng.uniform(near, far)
        return (index + rng.random()) * SEGMENT, rng.uniform(-spread, spread) * depth, depth

    fruit: list[Fruit] = []
    for slot in range(5):
        new = Fruit.random(index * 5 + slot, place(0.35, 1.45, 0.32), rng)
        if all(np.linalg.norm(new.centre - other.centre) > 0.13 for other in fruit):
            fruit.append(new)
    leaves = [
        Leaf(
            np.array(place(0.6, 1.75, 0.5)),
            _lit_leaf(rng, 160, 1.0),
            rng.uniform(0.14, 0.22),
            rng.normal(0, 35),
        )
        for _ in range(LEAVES_PER_SEGMENT)
    ]
    return [*fruit, *leaves]


def _lit_leaf(rng: np.random.Generator, length: int, light: float) -> Floats:
    return leaf(rng, length) * np.array((*[light * rng.uniform(0.6, 1.3)] * 3, 1), np.float32)


def _canopy(frame_wh: Size, leaf_pixels: float, rng: np.random.Generator) -> Image:
    """A wall of leaves, darker towards the back, whose opposite edges match."""
    size = np.array((2 * frame_wh[0], frame_wh[1]))
    shade = 1 + 0.3 * smooth_noise(rng, tuple(size), (16, 6))
    image = (shade * np.array((14, 26, 16))).clip(0, 255).astype(np.uint8)
    sprites = [leaf(rng, int(leaf_pixels * 1.3)) for _ in range(40)]
    count = int(14 * size.prod() / leaf_pixels**2)
    for index in range(count):
        light = (0.25 + 0.85 * (index / count) ** 1.5) * rng.uniform(0.7, 1.25)
        sprite = sprites[index % len(sprites)] * np.array((light, light, light, 1), np.float32)
        centre, scale, degrees = rng.uniform(0, size), rng.uniform(0.6, 1.1), rng.normal(0, 45)
        wrap = np.where(centre < size / 2, size, -size) * (
            np.minimum(centre, size - centre) < leaf_pixels
        )
        for offset in {(0, 0), (wrap[0], 0), (0, wrap[1]), tuple(wrap)}:
            paste(image, sprite, centre + offset, scale, degrees)
    return image
