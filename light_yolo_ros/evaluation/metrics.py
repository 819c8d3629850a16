"""COCO average precision, and the score threshold with the best F1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster

from ..core.boxes import areas, to_xywh
from ..core.detections import Detections

# Average precision needs the whole curve, far below any working threshold.
CURVE_THRESHOLD = 0.01


@dataclass(frozen=True)
class Scores:
    ap: float
    ap50: float
    best_f1: float
    best_threshold: float


def score(truths: Sequence[Detections], found: Sequence[Detections]) -> Scores:
    if not sum(map(len, truths)) or not sum(map(len, found)):
        return Scores(0.0, 0.0, 0.0, 0.5)
    classes = sorted({int(i) for frame in (*truths, *found) for i in frame.class_ids})
    evaluator = COCOeval_faster(
        _coco(truths, classes), _coco(found, classes), "bbox", print_function=lambda *_: None
    )
    evaluator.evaluate()
    evaluator.accumulate()
    # Axes: IoU, recall, class, size, detections per image.
    present = evaluator.eval["precision"][0, 0, :, 0, -1] >= 0
    precision = evaluator.eval["precision"][..., 0, -1][..., present]
    thresholds = evaluator.eval["scores"][0, :, :, 0, -1][:, present]
    recall = evaluator.params.recThrs[:, None]
    f1 = 2 * precision[0] * recall / np.maximum(precision[0] + recall, 1e-9)
    best = np.take_along_axis(thresholds, f1.argmax(axis=0)[None], 0).mean()
    return Scores(
        float(precision.mean()), float(precision[0].mean()), float(f1.max(0).mean()), float(best)
    )


def _coco(frames: Sequence[Detections], classes: list[int]) -> Any:
    rows = [
        {"image_id": image, "category_id": c, "bbox": box, "area": area, "score": s, "iscrowd": 0}
        for image, frame in enumerate(frames, 1)
        for c, box, area, s in zip(
            frame.class_ids.tolist(),
            to_xywh(frame.xyxy).tolist(),
            areas(frame.xyxy).tolist(),
            frame.scores.tolist(),
            strict=True,
        )
    ]
    return COCO(
        {
            "images": [{"id": image} for image in range(1, len(frames) + 1)],
            "categories": [{"id": c, "name": str(c)} for c in classes],
            "annotations": [{"id": index, **row} for index, row in enumerate(rows, 1)],
        }
    )
