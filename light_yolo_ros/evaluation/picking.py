"""Choosing the frames that are worth labelling."""

import cv2
import numpy as np

from ..core.detections import Floats, Image

THUMBNAIL_WH = (12, 9)
DOUBT_WIDTH = 0.2


def thumbnail(image: Image) -> bytes:
    step = max(min(image.shape[:2]) // 72, 1)
    return cv2.resize(image[::step, ::step], THUMBNAIL_WH, interpolation=cv2.INTER_AREA).tobytes()


def doubt(scores: Floats, threshold: float) -> float:
    """About the number of boxes that could have gone either way."""
    return float(np.exp(-(((scores - threshold) / DOUBT_WIDTH) ** 2)).sum())


def pick(thumbnails: bytes, weights: Floats, count: int) -> list[int]:
    """Take the frame least like those taken so far, again and again; a weight favours a frame."""
    looks = np.frombuffer(thumbnails, np.uint8).reshape(len(weights), -1)
    distance, chosen = np.full(len(weights), 255.0), list[int]()
    while len(chosen) < count and distance.any():
        chosen.append(int((distance * weights).argmax()))
        distance = np.minimum(
            distance, np.abs(looks.astype(np.int16) - looks[chosen[-1]]).mean(axis=1)
        )
    return sorted(chosen)
