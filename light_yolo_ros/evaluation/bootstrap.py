"""95% intervals, by resampling blocks of consecutive frames."""

import numpy as np

from ..core.detections import Floats, Ints
from .metrics import IOU_LEVELS, Matches, rates

RESAMPLES = 200
SCORE_BINS = 1000
_RECALLS = np.linspace(0, 1, 101)


def intervals(
    matches: Matches, frames: int, blocks: int, threshold: float
) -> dict[str, list[float]]:
    """Neighbouring frames show the same fruit, so they are drawn together."""
    blocks = min(blocks, frames)
    draws = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)

    def resampled(frame: Ints, column: Ints | int = 0, columns: int = 1) -> Floats:
        """Count rows in each column, as (resamples, columns)."""
        cell = frame.astype(np.int64) * blocks // frames * columns + column
        return draws @ np.bincount(cell, minlength=blocks * columns).reshape(blocks, -1).astype(
            float
        )

    total, present = np.zeros((RESAMPLES, IOU_LEVELS)), np.zeros((RESAMPLES, 1))
    for one in matches.by_class():
        frame, objects = one.found["frame"], resampled(one.truths["frame"])
        bins = min(SCORE_BINS, max(len(frame), 1))
        rank = np.arange(len(frame)) * bins // max(len(frame), 1)
        kept = resampled(frame, rank, bins).cumsum(axis=1)
        hits = (resampled(frame[h], rank[h], bins).cumsum(axis=1) for h in one.found["hits"].T)
        total = total + np.column_stack([_areas(*rates(each, kept, objects)[:2]) for each in hits])
        present = present + (objects > 0)
    ap = total / np.maximum(present, 1)

    working = matches.found[matches.found["score"] >= threshold]
    counts = working["frame"][working["hits"][:, 0]], working["frame"], matches.truths["frame"]
    samples = ap.mean(axis=1), ap[:, 0], *rates(*map(resampled, counts))
    names = "ap", "ap50", "precision", "recall", "f1"
    return {
        name: np.percentile(each, (2.5, 97.5)).tolist()
        for name, each in zip(names, samples, strict=True)
    }


def _areas(precision: Floats, recall: Floats) -> Floats:
    """COCO's 101-point average precision, for each row."""
    envelope = np.pad(np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1)))
    reached = np.array([np.searchsorted(row, _RECALLS) for row in recall])
    return np.take_along_axis(envelope, reached, axis=1).mean(axis=1)
