"""Batches of randomly scaled, flipped and turned crops, up to four images in each."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..core.boxes import areas, centres, from_centres, sizes
from ..core.detections import Floats, Ints
from .pool import Pool
from .recipe import Recipe

MIN_VISIBLE = 0.2
MIN_SIDE = 3.0
ASPECT_JITTER = 0.12


class Batch(NamedTuple):
    pixels: Tensor  # (batch, side, side, 3) BGR floats from 0 to 255
    targets: Tensor  # (batch, boxes, 6): xyxy, class id, box weight; padding has class -1


class _Tiles(NamedTuple):
    """Arrays of (batch, 4, ...). A canvas point p shows the source point `inverse @ p + shift`."""

    images: Ints
    regions: Floats
    inverse: Floats
    shift: Floats


def to_device(array: Floats | Ints, device: torch.device) -> Tensor:
    """Upload without waiting for the GPU to finish its queue."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


def draw_batch(
    pool: Pool, recipe: Recipe, count: int, mosaic: float, rng: np.random.Generator
) -> Batch:
    side = recipe.crop or recipe.size
    splits = rng.uniform(0.25, 0.75, (count, 2)) * side
    splits = np.where(rng.random((count, 1)) < mosaic, splits.round(), side)
    tiles = _place_tiles(pool, recipe, splits, side, rng)
    pixels = _render(pool, tiles, splits, side, rng.uniform(0, 160, (count, 1, 1)))
    return Batch(pixels, to_device(_targets(pool, tiles), pixels.device))


def _place_tiles(
    pool: Pool, recipe: Recipe, splits: Floats, side: int, rng: np.random.Generator
) -> _Tiles:
    shape = (len(splits), 4)
    images = rng.choice(len(pool.chances), shape, p=pool.chances)
    source_wh = pool.sizes_wh[images]
    is_far = np.array([(0, 0), (1, 0), (0, 1), (1, 1)], bool)
    low, high = np.where(is_far, splits[:, None], 0), np.where(is_far, side, splits[:, None])

    least, most = np.log(recipe.scale)
    zoom = np.exp(rng.uniform(least, most, shape)) * recipe.size / source_wh.max(-1)
    zoom_xy = zoom[..., None] * np.exp(rng.normal(0, ASPECT_JITTER / 2, (*shape, 2)))
    zoom_xy[..., 0] *= rng.choice((-1, 1), shape)
    angle = np.radians(rng.uniform(-recipe.degrees, recipe.degrees, shape)) * (
        rng.random(shape) < 0.5
    )
    angle += rng.integers(4, size=shape) * (rng.random(shape) < recipe.quarter_turns) * np.pi / 2
    turn = np.stack((np.cos(angle), np.sin(angle), -np.sin(angle), np.cos(angle)), -1)
    inverse = turn.reshape(*shape, 2, 2) / zoom_xy[..., None, :]

    # The view may slide a little past the image, or its edges would seldom be seen.
    seen_wh = np.einsum("btij,btj->bti", np.abs(inverse), high - low)
    slack = np.abs(source_wh - seen_wh) / 2
    slide = rng.uniform(-1, 1, (*shape, 2)) * (slack + 0.25 * np.minimum(seen_wh, source_wh))
    looked_at = source_wh / 2 + np.clip(slide, -slack - 0.03 * seen_wh, slack + 0.03 * seen_wh)
    shift = looked_at - np.einsum("btij,btj->bti", inverse, (low + high) / 2)
    return _Tiles(images, np.concatenate((low, high), -1), inverse, shift)


def _render(pool: Pool, tiles: _Tiles, splits: Floats, side: int, fill: Floats) -> Tensor:
    device = pool.pixels.device
    axis = torch.arange(side, device=device) + 0.5
    byte_values = to_device(np.array((1, 1 << 8, 1 << 16), np.int32), device).view(3, 1, 1, 1)
    beyond = axis > to_device(splits.astype(np.float32), device)[..., None]
    is_right, is_lower = beyond[:, 0, None, :], beyond[:, 1, :, None]

    def per_pixel(values: Floats | Ints) -> Tensor:
        kind: Any = np.float32 if values.dtype.kind == "f" else np.int64
        a, b, c, d = to_device(values.astype(kind).T, device)[..., None, None]
        return torch.where(is_lower, torch.where(is_right, d, c), torch.where(is_right, b, a))

    def source_axis(index: int) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        row, limit = tiles.inverse[:, :, index], pool.sizes_wh[tiles.images, index]
        extent = per_pixel(limit.astype(np.float32))
        position = per_pixel(row[..., 0]) * axis + per_pixel(row[..., 1]) * axis[:, None]
        position += per_pixel(tiles.shift[..., index])
        inside = (position >= 0) & (position <= extent)
        position = torch.minimum((position - 0.5).clamp(min=0), extent - 1)
        cell = torch.minimum(position.floor(), extent - 2)
        return cell.long(), position - cell, inside, extent.long()

    def gather(index: Tensor) -> Tensor:
        return (pool.pixels.take(index) & 255 * byte_values).float()

    x, x_part, x_inside, width = source_axis(0)
    y, y_part, y_inside, _ = source_axis(1)
    upper = per_pixel(pool.starts[tiles.images]) + y * width + x
    above, below = (gather(row).lerp_(gather(row + 1), x_part) for row in (upper, upper + width))
    outside = to_device(fill.astype(np.float32), device)
    planes = above.lerp_(below, y_part).div_(byte_values.float())
    planes.lerp_(outside, 1 - (x_inside & y_inside).float())
    return planes.permute(1, 2, 3, 0)


def _targets(pool: Pool, tiles: _Tiles) -> Floats:
    truths = [pool.truths[image] for image in tiles.images.flat]
    tile = np.repeat(np.arange(len(truths)), [len(truth) for truth in truths])
    source = np.concatenate([truth.xyxy for truth in truths])
    forward = np.linalg.inv(tiles.inverse).reshape(-1, 2, 2)[tile]
    centre = np.einsum("nij,nj->ni", forward, centres(source) - tiles.shift.reshape(-1, 2)[tile])
    # The extent of the turned inscribed ellipse: turned corners would give fruit a loose box.
    whole = from_centres(centre, np.linalg.norm(forward * sizes(source)[:, None], axis=2))
    region = tiles.regions.reshape(-1, 4)[tile]
    xyxy = np.clip(whole, np.tile(region[:, :2], 2), np.tile(region[:, 2:], 2))
    kept = (areas(xyxy) >= MIN_VISIBLE * areas(whole)) & (sizes(xyxy).min(axis=1) >= MIN_SIDE)

    class_ids = np.concatenate([truth.class_ids for truth in truths])
    weights = np.concatenate([truth.scores for truth in truths])
    rows, owner = np.column_stack((xyxy, class_ids, weights))[kept], tile[kept] // 4
    slot = np.arange(len(owner)) - np.searchsorted(owner, owner)
    targets = np.zeros((len(tiles.images), slot.max(initial=0) + 1, 6), np.float32)
    targets[..., 4] = -1
    targets[owner, slot] = rows
    return targets
