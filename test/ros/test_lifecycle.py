import pytest
from rcl_interfaces.srv import DescribeParameters
from support import assert_same


def test_without_autostart_the_node_waits_for_its_transitions(robot, view):
    robot.start(autostart=False)
    assert robot.state() == "unconfigured"
    for _ in range(2):
        assert robot.transition("configure")
        robot.diagnosis("not active")
        assert robot.transition("activate")
        camera = robot.camera(view.image)
        assert len(robot.detect(camera, view.image)) == 10
        assert robot.transition("deactivate")
        robot.until(lambda camera=camera: camera.publisher.get_subscription_count() == 0)
        assert robot.transition("cleanup")
        robot.node.destroy_publisher(camera.publisher)


def test_thresholds_and_the_model_change_live(robot, fast, mango, view):
    robot.start()
    camera = robot.camera(view.image)
    assert robot.get("score_threshold").double_value == fast.score_threshold
    assert robot.set("model", "mango").successful
    assert_same(robot.detect(camera, view.image), mango(view.image))
    robot.until(lambda: robot.get("score_threshold").double_value == mango.score_threshold)
    assert robot.set("iou_threshold", 1.0).successful
    assert len(robot.detect(camera, view.image)) > 10
    assert robot.set("score_threshold", 1.0).successful
    assert robot.set("model", "mango-fast").successful
    assert len(robot.detect(camera, view.image)) == 0


def test_bad_changes_are_refused_and_leave_the_node_working(robot, fast, view):
    robot.start()
    camera = robot.camera(view.image)
    refused = {
        "score_threshold": (1.5, "1.5"),
        "iou_threshold": ("high", "type"),
        "tile_size": (7, "at least 128"),
        "image_transport": ("theora", "raw, compressed"),
        "model": ("/nowhere.onnx", "no model"),
        "device": ("cuda:99", "cuda"),
        "autostart": (False, "read-only"),
    }
    for name, (value, reason) in refused.items():
        result = robot.set(name, value)
        assert not result.successful
        assert reason in result.reason
    assert_same(robot.detect(camera, view.image), fast(view.image))
    described = robot.call(
        DescribeParameters, "describe_parameters", names=list(refused)
    ).descriptors
    assert all(descriptor.description for descriptor in described)


@pytest.mark.parametrize(
    ("parameters", "cause"),
    [
        ({"model": "/nowhere.onnx"}, "no model"),
        ({"device": "cuda:99"}, "cannot run"),
        ({"score_threshold": 2.0}, "score_threshold"),
    ],
)
def test_a_node_that_cannot_start_says_why_and_fails(robot, parameters, cause):
    robot.start(**parameters)
    assert robot.process.wait(60) == 1
    assert cause in robot.log
    assert "Traceback" not in robot.log
