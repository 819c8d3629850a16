import pytest
from vision_msgs import msg

from light_yolo_ros.ros.environment import large_image_profile

# Of vision_msgs 4.1.1.
TYPE_HASHES = {
    "Detection2DArray": "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "Detection3DArray": "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018",
    "LabelInfo": "3d37df4015cdf660cc851c51897f2acd957e1ca6205ba0a99aebffb9406b0783",
}


@pytest.mark.parametrize("name", TYPE_HASHES)
def test_messages_have_the_real_packages_type_hashes(robot, name):
    topic = robot.node.create_publisher(getattr(msg, name), "probe", 1).topic_name
    robot.until(lambda: robot.node.get_publishers_info_by_topic(topic))
    (info,) = robot.node.get_publishers_info_by_topic(topic)
    if not hasattr(info, "topic_type_hash"):
        pytest.skip("this ROS release has no type hashes")
    assert str(info.topic_type_hash) == f"RIHS01_{TYPE_HASHES[name]}"


@pytest.mark.parametrize(
    ("environment", "variables"),
    [
        ({}, ["FASTDDS_DEFAULT_PROFILES_FILE"]),
        ({"ROS_DISTRO": "jazzy"}, ["FASTRTPS_DEFAULT_PROFILES_FILE"]),
        ({"FASTRTPS_DEFAULT_PROFILES_FILE": "mine.xml"}, []),
        ({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "1"}, []),
    ],
)
def test_the_transport_profile_gives_way_to_the_users_set_up(environment, variables):
    assert list(large_image_profile(environment)) == variables
