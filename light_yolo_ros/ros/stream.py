"""One camera's way through the node: message, pixels, detections, message."""

from collections.abc import Callable
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from ..core.drawing import annotate
from ..core.message_fields import decode_image
from ..errors import ImageError
from ..inference.detector import Detector
from .health import Health
from .messages import DetectionMessages, image_message
from .qos import RESULTS, FollowingSubscription


class Stream:
    def __init__(self, node: Node, detector: Callable[[], Detector]) -> None:
        self._node, self._detector = node, detector
        self._detections = node.create_publisher(Detection2DArray, "detections", RESULTS)
        self._debug = node.create_publisher(Image, "debug_image", 1)
        self._message = DetectionMessages()
        self._health = Health(node)
        self._images: FollowingSubscription | None = None

    def start(self, transport: str) -> None:
        self.stop()
        kind, topic = Image, "image"
        if transport == "compressed":
            base = self._node.resolve_topic_name(topic).removesuffix("/compressed")
            kind, topic = CompressedImage, f"{base}/compressed"
        self._health = Health(self._node)
        self._images = FollowingSubscription(self._node, kind, topic, self._on_image)

    def stop(self) -> None:
        if self._images is not None:
            self._images.close()
            self._images = None

    def close(self) -> None:
        self.stop()
        self._node.destroy_publisher(self._detections)
        self._node.destroy_publisher(self._debug)

    def follow_publishers(self) -> None:
        if self._images is not None:
            self._images.follow()

    def status(self) -> DiagnosticStatus | None:
        if self._images is None:
            return None
        return self._health.status(self._images, self._detector().backend)

    def _on_image(self, message: Any) -> None:
        """An error in inference is not caught: it ends the node, for a supervisor to restart."""
        self._health.received()
        try:
            image = decode_image(message)
        except ImageError as error:
            self._health.rejected(str(error))
            return
        detector = self._detector()
        found = detector(image)
        self._detections.publish(self._message(found, detector.class_names, message.header))
        self._health.published()
        if self._debug.get_subscription_count():
            drawn = annotate(image, found, detector.class_names)
            self._debug.publish(image_message(drawn, message.header))
