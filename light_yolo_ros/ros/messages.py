"""Between ROS messages and the package's own types."""

import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from sensor_msgs import msg as sensor_msgs
from std_msgs.msg import Header
from vision_msgs.msg import (
    Detection2D,
    Detection2DArray,
    LabelInfo,
    ObjectHypothesisWithPose,
    VisionClass,
)

from ..core.boxes import centres, sizes
from ..core.detections import Detections, Image
from ..core.message_fields import stamp_ns


def header_at(nanoseconds: int, frame_id: str) -> Header:
    header = Header(frame_id=frame_id)
    header.stamp.sec, header.stamp.nanosec = divmod(nanoseconds, 10**9)
    return header


def image_message(image: Image, header: Header) -> sensor_msgs.Image:
    height, width = image.shape[:2]
    message = sensor_msgs.Image(
        header=header, height=height, width=width, encoding="bgr8", step=3 * width
    )
    message.data = array.array("B", image.tobytes())  # Humble checks plain bytes one by one
    return message


def recorded_image_message(recorded: Any) -> Any:
    """Copy a bag reader's Image or CompressedImage, of ROS 1 or 2, field by field."""
    kind = sensor_msgs.CompressedImage if hasattr(recorded, "format") else sensor_msgs.Image
    plain = set(kind.get_fields_and_field_types()) - {"header", "data"}
    message = kind(**{name: getattr(recorded, name) for name in plain})
    message.header = header_at(stamp_ns(recorded), recorded.header.frame_id)
    message.data = array.array("B", recorded.data.tobytes())
    return message


def label_info(class_names: Sequence[str], threshold: float, header: Header) -> LabelInfo:
    classes = [VisionClass(class_id=i, class_name=name) for i, name in enumerate(class_names)]
    return LabelInfo(header=header, class_map=classes, threshold=float(threshold))


class DetectionMessages:
    """Fills the same message objects for every frame: making them costs more than sending them."""

    def __init__(self) -> None:
        self._spare: list[Detection2D] = []

    def __call__(
        self, found: Detections, class_names: Sequence[str], header: Header
    ) -> Detection2DArray:
        while len(self._spare) < len(found):
            self._spare.append(Detection2D(results=[ObjectHypothesisWithPose()]))
        rows = np.column_stack((centres(found.xyxy), sizes(found.xyxy), found.scores)).tolist()
        for item, row, class_id in zip(self._spare, rows, found.class_ids.tolist(), strict=False):
            box, hypothesis = item.bbox, item.results[0].hypothesis
            centre = box.center.position
            centre.x, centre.y, box.size_x, box.size_y, hypothesis.score = row
            item.header, hypothesis.class_id = header, class_names[class_id]
        return Detection2DArray(header=header, detections=self._spare[: len(found)])
