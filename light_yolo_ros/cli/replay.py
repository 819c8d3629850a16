"""Publish images, a video or a webcam as a ROS 2 camera."""

import argparse
import os
import signal
from collections.abc import Iterator

from ..data.sources import Frame, Source, open_source
from ..ros.environment import large_image_profile
from .options import SOURCE_HELP, positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", help=SOURCE_HELP)
    parser.add_argument("--topic", default="image")
    parser.add_argument("--rate", type=positive(float), help="frames a second; default: the source's")
    parser.add_argument("--loop", action="store_true", help="start again at the end")
    parser.add_argument("--ros-args", nargs=argparse.REMAINDER, default=[])


def run(options: argparse.Namespace) -> None:
    from ..ros.camera import play
    from ..ros.session import session

    source = open_source(options.source)
    os.environ.update(large_image_profile())
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # frees the shared memory
    with session("camera", ["--ros-args", *options.ros_args]) as opened:
        play(opened, _frames(source, options), options.topic, options.rate or source.rate)


def _frames(first_pass: Source, options: argparse.Namespace) -> Iterator[Frame]:
    yield from first_pass.frames
    while options.loop:
        yield from open_source(options.source).frames
