"""Train a model, or resume the run that --out holds."""

import argparse
import json
import os
from pathlib import Path

import yaml

from ..errors import SettingError

_RECIPE_FLAGS = {
    "init": "fine-tune from a shipped model, an exported one or a run folder",
    "architecture": "light-yolo, light-yolo-relu, fast or epyolo",
    "epochs": "passes over the data",
    "minutes": "time budget; the schedule shrinks to end within it",
    "batch": "images per step in each process",
    "size": "the longer side of the network's input",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="a YOLO, COCO, Pascal VOC or ACFR data set")
    parser.add_argument("--out", type=Path, default=Path("runs/train"), help="the run's folder")
    parser.add_argument("--recipe", help="a shipped recipe's name, or a YAML file")
    for name, meaning in _RECIPE_FLAGS.items():
        parser.add_argument(f"--{name}", help=meaning)
    parser.add_argument(
        "--set", action="append", default=[], metavar="FIELD=VALUE", help="any field of the recipe"
    )
    parser.add_argument("--device", default="auto", help="auto, cpu, cuda or cuda:N")
    parser.add_argument("--json", action="store_true", help="print the history as JSON")


def run(options: argparse.Namespace) -> None:
    from ..training.loop import train
    from ..training.recipe import load_recipe

    overrides = dict(map(_assignment, options.set))
    overrides.update({n: value for n in _RECIPE_FLAGS if (value := getattr(options, n))})
    history = train(
        options.data, options.out, load_recipe(options.recipe, overrides), options.device
    )
    if os.environ.get("RANK", "0") != "0":
        return
    if options.json:
        print(json.dumps({"run": str(options.out), "history": history}))
    else:
        print(f"Trained. Next: light-yolo export {options.out} --out my-model.onnx")


def _assignment(text: str) -> tuple[str, object]:
    name, equals, value = text.partition("=")
    try:
        if equals:
            return name, yaml.safe_load(value)
    except yaml.YAMLError as error:
        raise SettingError(f"--set {text}: {error}") from error
    raise SettingError(f"--set takes FIELD=VALUE, not {text!r}")
