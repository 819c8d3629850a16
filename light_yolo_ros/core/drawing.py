"""Drawing detections on a picture."""

from collections.abc import Sequence

import cv2

from .detections import Detections, Image

# BGR colours that stand out against foliage.
COLOURS = ((255, 0, 255), (255, 255, 0), (0, 165, 255), (255, 128, 0), (0, 255, 255), (80, 80, 255))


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
        cv2.putText(canvas, text, (left, bottom - descent), cv2.FONT_HERSHEY_SIMPLEX, scale, (0, 0, 0), 1, cv2.LINE_AA)
    return canvas
