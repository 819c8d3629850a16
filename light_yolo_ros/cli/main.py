"""Detect mangoes and parcels, and train the models that do it."""

import argparse
import logging
import os
import signal
import sys
from collections.abc import Sequence

from tqdm import tqdm

from ..core.allocator import keep_freed_memory
from ..errors import LightYoloError
from . import bench, demo, detect, evaluate, export, prelabel, replay, train

COMMANDS = {
    "demo": demo,
    "detect": detect,
    "replay": replay,
    "eval": evaluate,
    "prelabel": prelabel,
    "train": train,
    "export": export,
    "bench": bench,
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser("light-yolo", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, module in COMMANDS.items():
        module.add_arguments(
            commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        )
    options = parser.parse_args(arguments)
    _log_to_stderr()
    keep_freed_memory()
    try:
        return int(COMMANDS[options.command].run(options) or 0)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except ModuleNotFoundError as error:
        message = f"it needs {error.name}: run it through scripts/run, or see docs/install.md"
    except (LightYoloError, OSError) as error:
        message = str(error)
    print(f"light-yolo {options.command}: {message}", file=sys.stderr)
    return 1


class _AboveProgressBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), sys.stderr)


def _log_to_stderr() -> None:
    logger = logging.getLogger("light_yolo_ros")
    logger.handlers, logger.propagate = [_AboveProgressBars()], False
    logger.setLevel(logging.INFO)
