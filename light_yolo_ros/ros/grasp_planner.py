"""An example to copy: choose a fruit from `detections_3d` and publish a pose to approach it from.

It imports nothing from light_yolo_ros.
"""

import contextlib
import math
from collections import deque

import rclpy
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from vision_msgs.msg import Detection3D, Detection3DArray

STEADY_FRAMES = 5
MAX_STEP = 0.05  # metres between two frames
MAX_DEVIATION = 0.02  # metres, along the line of sight
PATIENCE = 1.0  # seconds that the target may be out of sight

Position = tuple[float, float, float]


class GraspPlanner(Node):
    def __init__(self) -> None:
        super().__init__("grasp_planner")
        self.declare_parameter("reach", 0.9)  # metres from the camera
        self.declare_parameter("standoff", 0.1)  # metres from the fruit's skin
        self._trails: dict[str, deque[Position]] = {}
        self._target, self._target_seen = "", 0.0
        self._publisher = self.create_publisher(PoseStamped, "grasp_target", 10)
        self.create_subscription(Detection3DArray, "detections_3d", self._on_fruit, 10)

    def _on_fruit(self, message: Detection3DArray) -> None:
        now = message.header.stamp.sec + message.header.stamp.nanosec / 1e9
        fruit = {item.id: item for item in message.detections if item.id}
        self._trails = {name: self._trails.get(name, deque(maxlen=STEADY_FRAMES)) for name in fruit}
        for name, item in fruit.items():
            self._trails[name].append(_position(item))
        distances = {name: math.hypot(*trail[-1]) for name, trail in self._trails.items()}
        reach = self.get_parameter("reach").value

        is_lost = not 0 <= now - self._target_seen <= PATIENCE and self._target not in fruit
        if not self._target or is_lost or distances.get(self._target, 0) > reach:
            choices = [n for n in fruit if distances[n] <= reach and self._is_steady(fruit[n])]
            self._target = min(choices, key=distances.__getitem__, default="")
            if self._target:
                self.get_logger().info(f"going for fruit {self._target}")
        if self._target in fruit:  # while it is hidden, no pose is better than an old one
            self._target_seen = now
            pose = approach(fruit[self._target], self.get_parameter("standoff").value)
            self._publisher.publish(PoseStamped(header=message.header, pose=pose))

    def _is_steady(self, item: Detection3D) -> bool:
        trail = list(self._trails[item.id])
        return (
            len(trail) == STEADY_FRAMES
            and max(map(math.dist, trail, trail[1:])) <= MAX_STEP
            and item.results[0].pose.covariance[14] <= MAX_DEVIATION**2
        )


def approach(item: Detection3D, standoff: float) -> Pose:
    """A pose on the line of sight, short of the fruit, whose z axis points at it."""
    distance = math.hypot(*_position(item))
    x, y, z = (value / distance for value in _position(item))
    along = max(distance - item.bbox.size.z / 2 - standoff, 0.0)
    norm = math.sqrt(2 * (1 + z))
    turn = Quaternion(x=-y / norm, y=x / norm, z=0.0, w=(1 + z) / norm)
    return Pose(position=Point(x=x * along, y=y * along, z=z * along), orientation=turn)


def _position(item: Detection3D) -> Position:
    centre = item.bbox.center.position
    return centre.x, centre.y, centre.z


def main() -> None:
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(GraspPlanner())


if __name__ == "__main__":
    main()
