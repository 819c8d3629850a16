"""What a run starts from: its data, its first weights and its device."""

import logging
import os
import zlib
from pathlib import Path

import torch
from torch import distributed

from ..core.model_info import ModelInfo
from ..data.formats import read_split, splits
from ..data.labels import LabelledSet
from ..errors import DataError, DeviceError
from ..inference.device import Device
from ..inference.model_file import locate_weights
from ..networks import Network, build, load_weights
from .recipe import Recipe

HOLD_OUT_ONE_IN = 10

logger = logging.getLogger(__name__)


def training_data(path: Path) -> tuple[LabelledSet, LabelledSet]:
    """Return the training and validation sets, under one list of classes. `test` is not read."""
    train = read_split(path, "train", "all")
    if unlabelled := len(train.samples) - len(train.labelled().samples):
        logger.warning(
            "%d images have no label file and are left out; an empty file marks a background",
            unlabelled,
        )
    train = train.labelled()
    if "val" in splits(path):
        val = read_split(path, "val").labelled()
    else:
        order = sorted(train.samples, key=lambda sample: zlib.crc32(sample.path.name.encode()))
        held = {sample.path for sample in order[::HOLD_OUT_ONE_IN]}
        val = train.where(sample.path in held for sample in train.samples)
        train = train.where(sample.path not in held for sample in train.samples)
        logger.warning("%s has no val split: holding out %d training images", path, len(held))
    if not any(sample.labels for sample in train.samples):
        raise DataError(f"{path} has no boxes to train on")
    names = tuple(dict.fromkeys(train.class_names + val.class_names))
    return LabelledSet(names, train.samples), LabelledSet(names, val.samples)


def first_weights(recipe: Recipe, class_names: tuple[str, ...]) -> tuple[Network, ModelInfo]:
    """Start from chance, or from `recipe.init`; classes that it knows keep what they learned."""
    torch.manual_seed(recipe.seed)
    if recipe.init is None:
        info = ModelInfo(recipe.architecture, class_names, recipe.size)
        return build(recipe.architecture, len(class_names)), info
    earlier, earlier_info = load_weights(locate_weights(recipe.init))
    network = build(earlier_info.architecture, len(class_names))
    for name, tensor in network.state_dict().items():
        learned = earlier.state_dict()[name]
        if not (name.startswith("outputs.") and ".score." in name):
            tensor.copy_(learned)
            continue
        for row, class_name in enumerate(class_names):
            if class_name in earlier_info.class_names:
                tensor[row] = learned[earlier_info.class_names.index(class_name)]
    return network, ModelInfo(earlier_info.architecture, class_names, recipe.size)


def training_device(name: str) -> torch.device:
    """Choose the device and, under torchrun, join the other processes."""
    wanted, gpus = Device.parse(name), torch.cuda.device_count()
    index = int(os.environ.get("LOCAL_RANK", wanted.index))
    on_gpu = wanted.kind == "cuda" or (wanted.kind == "auto" and gpus > 0)
    if on_gpu and index >= gpus:
        raise DeviceError(
            f"cannot train on cuda:{index}: torch {torch.__version__} sees {gpus} GPUs"
        )
    if on_gpu:
        torch.cuda.set_device(index)
    if distributed.is_torchelastic_launched() and not distributed.is_initialized():
        distributed.init_process_group("nccl" if on_gpu else "gloo")
    return torch.device("cuda", index) if on_gpu else torch.device("cpu")
