"""Drawing detections on a picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from .detections import Detections, Floats, Image, size_wh

# BGR colours that stand out against foliage.
COLOURS = ((255, 0, 255), (255, 255, 0), (0, 165, 255), (255, 128, 0), (0, 255, 255), (80, 80, 255))
ERROR_PICTURE_SIDE = 640


def annotate(image: Image, found: Detections, class_names: Sequence[str]) -> Image:
    """Return a copy with each box, its class and its score."""
    canvas = image.copy()
    thickness = max(1, round(max(image.shape) / 400))
    scale = 0.2 * thickness + 0.05
    boxes = found.xyxy.round().astype(int).tolist()
    for box, score, class_id in zip(boxes, found.scores, found.class_ids, strict=True):
        colour = COLOURS[class_id % len(COLOURS)]
        cv2.rectangle(canvas, box[:2], box[2:], colour, thickness)
        text = f"{class_names[class_id]} {score:.2f}"
        (width, height), descent = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
        left, bottom = min(box[0], image.shape[1] - width), max(box[1], height + descent)
        cv2.rectangle(canvas, (left, bottom - height - descent), (left + width, bottom), colour, -1)
        cv2.putText(
            canvas,
            text,
            (left, bottom - descent),
            cv2.FONT_HERSHEY_SIMPLEX,
            scale,
            (0, 0, 0),
            1,
            cv2.LINE_AA,
        )
    return canvas


def draw_errors(image: Image, hits: Floats, missed: Floats, false_alarms: Floats) -> Image:
    """Return a small copy: hits in thin white, misses in orange, false alarms in magenta."""
    scale = ERROR_PICTURE_SIDE / max(image.shape)
    size = tuple(max(round(side * scale), 1) for side in size_wh(image))
    canvas = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)
    for xyxy, colour, thickness in (
        (hits, (255,) * 3, 1),
        (missed, COLOURS[2], 3),
        (false_alarms, COLOURS[0], 3),
    ):
        for box in (xyxy * scale).round().astype(int).tolist():
            cv2.rectangle(canvas, box[:2], box[2:], colour, thickness)
    return canvas
