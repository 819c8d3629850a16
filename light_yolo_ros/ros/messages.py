"""Between ROS messages and the package's own types."""

import array
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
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
from ..core.camera_model import CameraModel
from ..core.detections import Detections
from ..core.message_fields import stamp_ns


def header_at(nanoseconds: int, frame_id: str) -> Header:
    header = Header(frame_id=frame_id)
    header.stamp.sec, header.stamp.nanosec = divmod(nanoseconds, 10**9)
    return header


def image_message(
    pixels: NDArray[Any], header: Header, encoding: str = "bgr8"
) -> sensor_msgs.Image:
    height, width = pixels.shape[:2]
    message = sensor_msgs.Image(header=header, height=height, width=width, encoding=encoding)
    message.step = pixels[0].nbytes
    message.data = array.array("B", pixels.tobytes())  # Humble checks plain bytes one by one
    return message


def camera_info(camera: CameraModel, header: Header) -> sensor_msgs.CameraInfo:
    """For a camera without distortion."""
    width, height = camera.size_wh
    info = sensor_msgs.CameraInfo(
        header=header, width=width, height=height, distortion_model="plumb_bob", d=[0.0] * 5
    )
    info.k, info.r, info.p = (
        m.ravel() for m in (camera.matrix, np.eye(3), camera.matrix @ np.eye(3, 4))
    )
    return info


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


def identities(found: Detections, class_names: Sequence[str]) -> Iterable[tuple[str, str, float]]:
    """Each detection's `id`, `class_id` and `score`."""
    tracks = [""] * len(found) if found.track_ids is None else map(str, found.track_ids.tolist())
    names = (class_names[index] for index in found.class_ids.tolist())
    return zip(tracks, names, found.scores.tolist(), strict=True)


class DetectionMessages:
    """Fills the same message objects for every frame: making them costs more than sending them."""

    def __init__(self) -> None:
        self._spare: list[Detection2D] = []

    def __call__(
        self, found: Detections, class_names: Sequence[str], header: Header
    ) -> Detection2DArray:
        while len(self._spare) < len(found):
            self._spare.append(Detection2D(results=[ObjectHypothesisWithPose()]))
        rows = np.column_stack((centres(found.xyxy), sizes(found.xyxy))).tolist()
        for item, row, identity in zip(
            self._spare, rows, identities(found, class_names), strict=False
        ):
            box, hypothesis = item.bbox, item.results[0].hypothesis
            centre = box.center.position
            item.header = header
            item.id, hypothesis.class_id, hypothesis.score = identity
            centre.x, centre.y, box.size_x, box.size_y = row
        return Detection2DArray(header=header, detections=self._spare[: len(found)])
