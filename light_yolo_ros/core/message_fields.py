"""Reading ROS messages by their fields alone, so that rclpy's and a bag reader's both serve."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .boxes import from_centres
from .detections import Detections, Image
from .pixels import decode_compressed, decode_raw


def stamp_ns(message: Any) -> int:
    return int(message.header.stamp.sec) * 10**9 + int(message.header.stamp.nanosec)


def decode_image(message: Any) -> Image:
    """Decode a sensor_msgs Image or CompressedImage."""
    if hasattr(message, "format"):
        return decode_compressed(message.data, message.format)
    shape = message.width, message.height, message.step
    return decode_raw(message.data, message.encoding, *shape, bool(message.is_bigendian))


def decode_detections(message: Any, class_names: Sequence[str]) -> Detections:
    """Decode a Detection2DArray, whose classes must be among `class_names`."""
    boxes = [item.bbox for item in message.detections]
    best = [item.results[0].hypothesis for item in message.detections]
    rows = [(b.center.position.x, b.center.position.y, b.size_x, b.size_y) for b in boxes]
    centre_xy, size_wh = np.hsplit(np.array(rows).reshape(-1, 4), 2)
    return Detections(
        from_centres(centre_xy, size_wh),
        np.array([hypothesis.score for hypothesis in best]),
        np.array([class_names.index(hypothesis.class_id) for hypothesis in best], np.int64),
    )
