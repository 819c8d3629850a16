"""The optimiser and its schedule."""

import math
from typing import Any

import torch
from torch import nn

from .recipe import Recipe


def make_optimiser(model: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    """The groups are kernels, norm scales and biases; only kernels decay."""
    vectors = {name: p for name, p in model.named_parameters() if p.ndim == 1}
    groups: list[dict[str, Any]] = [
        {
            "params": [p for p in model.parameters() if p.ndim > 1],
            "weight_decay": recipe.weight_decay,
        },
        {"params": [p for name, p in vectors.items() if not name.endswith("bias")]},
        {"params": [p for name, p in vectors.items() if name.endswith("bias")]},
    ]
    if recipe.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=recipe.momentum, nesterov=recipe.momentum > 0)
    fused = next(model.parameters()).is_cuda
    return torch.optim.AdamW(groups, betas=(recipe.momentum, 0.99), weight_decay=0, fused=fused)


def schedule(optimiser: torch.optim.Optimizer, recipe: Recipe, progress: float) -> None:
    """Warm up linearly, then fall along a cosine. `progress` runs from 0 to 1."""
    falling = (1 + math.cos(math.pi * progress)) / 2
    rate = _between(recipe.final_learning_rate, recipe.learning_rate, falling)
    warm = min(progress / recipe.warmup, 1) if recipe.warmup else 1
    starts = (0, 0, recipe.warmup_bias_learning_rate)
    for group, start in zip(optimiser.param_groups, starts, strict=True):
        group["lr"] = _between(start, rate, warm)
        if "momentum" in group:
            group["momentum"] = _between(recipe.warmup_momentum, recipe.momentum, warm)


def _between(start: float, end: float, share: float) -> float:
    return start + (end - start) * share
