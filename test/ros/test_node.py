import array
import signal

import cv2
import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image
from support import assert_matches, assert_same, cli_json, detections
from vision_msgs.msg import LabelInfo

from light_yolo_ros.core.message_fields import decode_detections, decode_image, stamp_ns
from light_yolo_ros.data.orchard import Orchard
from light_yolo_ros.ros.client import Client
from light_yolo_ros.ros.qos import LATCHED


def test_the_node_the_cli_and_python_give_the_same_boxes(robot, mango, view, tmp_path, capsys):
    robot.start(model="mango")
    camera = robot.camera(view.image)
    for size in [(640, 480), (480, 640), (333, 517)]:
        scene = Orchard(size).wall(6)
        expected = mango(scene.image)
        assert_matches(expected, scene.truth)
        assert_same(robot.detect(camera, scene.image), expected)
        cv2.imwrite(str(tmp_path / "frame.png"), scene.image)
        (record,) = cli_json(capsys, "detect", tmp_path / "frame.png", "--device", "cpu")
        rows = record["detections"]
        assert_same(detections([r["xyxy"] for r in rows], [r["score"] for r in rows]), expected)


def test_every_message_has_the_images_header_and_an_empty_frame_gets_one_too(robot, view):
    robot.start()
    camera = robot.camera(view.image)
    for image, count in ((view.image, 10), (np.zeros_like(view.image), 0), (view.image, 10)):
        frame = robot.frame(image)
        answer = camera.ask(frame)
        assert answer.header == frame.header
        assert [d.header for d in answer.detections] == [frame.header] * count
        assert [d.results[0].hypothesis.class_id for d in answer.detections] == ["mango"] * count


def test_qos_follows_a_camera_that_starts_late_and_restarts(robot, view):
    robot.start()
    assert "image topics: none" in robot.diagnosis("nothing publishes").message
    small = cv2.resize(view.image, (320, 240))
    for qos in (qos_profile_sensor_data, 5, LATCHED, qos_profile_sensor_data):
        camera = Client(robot.session, qos=qos)
        wanted = camera.publisher.qos_profile

        def follows(topic=camera.publisher.topic_name, wanted=wanted):
            found = [each.qos_profile for each in robot.node.get_subscriptions_info_by_topic(topic)]
            return [(q.reliability, q.durability) for q in found] == [
                (wanted.reliability, wanted.durability)
            ]

        robot.until(follows)
        assert len(camera.connect(robot.frame(small)).detections) == 10
        robot.node.destroy_publisher(camera.publisher)


def test_a_backlog_is_dropped_for_the_newest_frame(robot, view):
    robot.start()
    small = cv2.resize(view.image, (320, 240))
    camera = robot.camera(small, qos=50)
    frames = [robot.frame(small) for _ in range(30)]
    robot.process.send_signal(signal.SIGSTOP)
    for frame in frames:
        camera.publisher.publish(frame)
    robot.process.send_signal(signal.SIGCONT)
    robot.until(lambda: stamp_ns(frames[-1]) in camera.answers)
    assert len(camera.answers) < 10


@pytest.mark.parametrize("remapped", ["camera/raw", "camera/raw/compressed"])
def test_compressed_input(robot, fast, view, remapped):
    robot.start("-r", f"image:={remapped}", image_transport="compressed")
    jpeg = cv2.imencode(".jpg", view.image)[1]
    message = CompressedImage(
        header=robot.header(),
        format="rgb8; jpeg compressed bgr8",
        data=array.array("B", jpeg.tobytes()),
    )
    answer = Client(robot.session, "camera/raw/compressed", CompressedImage).connect(message)
    assert_same(
        decode_detections(answer, ["mango"].index), fast(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    )


def test_a_bad_frame_is_logged_once_and_gets_no_answer(robot, view):
    robot.start()
    camera, bad = robot.camera(view.image), robot.frame(view.image)
    bad.data = bad.data[:1000]
    timer = robot.node.create_timer(0.1, lambda: camera.publisher.publish(bad))
    robot.diagnosis("cut off")
    timer.cancel()
    assert len(robot.detect(camera, view.image)) == 10
    assert stamp_ns(bad) not in camera.answers
    assert robot.log.count("cut off") == 1


def test_label_info_and_the_debug_image_reach_late_subscribers(robot, fast, view):
    robot.start()
    camera = robot.camera(view.image)
    labels, pictures = (
        robot.listen(LabelInfo, "label_info", LATCHED),
        robot.listen(Image, "debug_image"),
    )
    robot.until(lambda: camera.ask(robot.frame(view.image)) and labels and pictures)
    assert [(c.class_id, c.class_name) for c in labels[0].class_map] == [(0, "mango")]
    assert labels[0].threshold == pytest.approx(fast.score_threshold)
    assert pictures[0].header.frame_id == "wrist_optical"
    assert 0.005 < (decode_image(pictures[0]) != view.image).mean() < 0.2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_busy_node_cleanly(robot, view, stop):
    robot.start()
    robot.camera(view.image).publisher.publish(robot.frame(view.image))
    robot.process.send_signal(stop)
    assert robot.process.wait(30) == 0
    assert "Traceback" not in robot.log
