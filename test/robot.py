"""The other end of a real DDS graph, for tests of the node."""

import itertools

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter

from light_yolo_ros.core.message_fields import decode_detections
from light_yolo_ros.ros.client import Client
from light_yolo_ros.ros.messages import header_at, image_message

PATIENCE = 60


class Robot:
    def __init__(self, session, log):
        self.session, self.node, self._log = session, session.node, log
        self._stamps, self._services = itertools.count(1_700_000_000_000_000_005), {}

    def start(self, *arguments, **parameters):
        with self._log.open("w") as log:
            settings = {"model": "mango-fast", "device": "cpu", **parameters}
            self.process = self.session.start_detector(settings, *arguments, stdout=log, stderr=log)

    @property
    def log(self):
        return self._log.read_text()

    def header(self):
        return header_at(next(self._stamps), "wrist_optical")

    def frame(self, image):
        return image_message(image, self.header())

    def camera(self, image, **options):
        """Return a publisher of frames, once the node has answered one of them."""
        client = Client(self.session, **options)
        client.connect(self.frame(image))
        return client

    def detect(self, camera, image, class_names=("mango",)):
        return decode_detections(camera.ask(self.frame(image)), class_names.index)

    def listen(self, kind, topic, qos=50):
        messages = []
        self.node.create_subscription(kind, topic, messages.append, qos)
        return messages

    def until(self, is_done):
        assert self.session.wait(is_done, PATIENCE), self.log

    def diagnosis(self, words, meanwhile=lambda: None):
        """Wait for a status of this test's node whose message has `words` in it."""
        reports = self.listen(DiagnosticArray, "/diagnostics")

        def matching():
            meanwhile()
            statuses = (status for report in reports for status in report.status)
            return [
                s
                for s in statuses
                if s.name.startswith(self.node.get_namespace()) and words in s.message
            ]

        self.until(matching)
        return matching()[0]

    def call(self, kind, name, **fields):
        if name not in self._services:
            self._services[name] = self.node.create_client(kind, f"detector/{name}")
        self.until(self._services[name].service_is_ready)
        future = self._services[name].call_async(kind.Request(**fields))
        self.until(future.done)
        return future.result()

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    def get(self, name):
        return self.call(GetParameters, "get_parameters", names=[name]).values[0]

    def transition(self, label):
        request = ChangeState.Request()
        request.transition.label = label
        return self.call(ChangeState, "change_state", transition=request.transition).success

    def state(self):
        return self.call(GetState, "get_state").current_state.label
