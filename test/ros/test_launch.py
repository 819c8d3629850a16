import shutil
import signal
import subprocess

import pytest

pytest.importorskip("launch_ros")
pytestmark = pytest.mark.skipif(
    not shutil.which("ros2"), reason="the ros2 command is not installed"
)


def test_the_launch_file_passes_its_arguments_to_a_working_node(robot, view):
    arguments = [
        f"namespace:={robot.node.get_namespace()}",
        "image_topic:=wrist/raw",
        "model:=mango-fast",
        "iou_threshold:=0",
    ]
    with subprocess.Popen(
        ["ros2", "launch", "-n", "light_yolo_ros", "detect.launch.py", *arguments]
    ) as launcher:
        robot.session.children["ros2 launch"] = launcher
        try:
            camera = robot.camera(view.image, topic="wrist/raw")
            assert len(robot.detect(camera, view.image)) == 10
            assert robot.get("model").string_value == "mango-fast"
            assert robot.get("iou_threshold").double_value == 0
        finally:
            launcher.send_signal(signal.SIGINT)
    assert launcher.returncode == 0
