"""One optimisation step: the network, its running average, the teacher and the optimiser."""

import copy
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, distributed, nn

from ..networks import Network
from .loss import detection_loss
from .optimiser import make_optimiser, schedule
from .recipe import Recipe
from .teacher import Teacher, imitation_loss, projector

LOSS_NAMES = ("box_loss", "score_loss", "teacher_loss")
MAX_GRADIENT_NORM = 10.0
MAX_AVERAGE_DECAY = 0.9995


class _Student(nn.Module):
    def __init__(self, network: Network, teacher: Teacher | None) -> None:
        super().__init__()
        self.network, self.projector = network, None
        if teacher is not None:
            guided = network.eval()(torch.zeros(1, 64, 64, 3))[-1]
            self.projector = projector(guided.shape[1], teacher.width)

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        *maps, guided = self.network(pixels)
        return (*maps, self.projector(guided)) if self.projector else tuple(maps)


class Learner:
    def __init__(self, network: Network, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        on_gpu = device.type == "cuda"
        has_bfloat16 = on_gpu and torch.cuda.get_device_capability(device)[0] >= 8
        self._half = torch.bfloat16 if has_bfloat16 else torch.float16
        self._scaler = torch.amp.GradScaler(enabled=on_gpu and not has_bfloat16)
        self._teacher = Teacher(Path(recipe.teacher)) if recipe.teacher else None
        self._student = _Student(network, self._teacher).train()
        self._student.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if self._teacher is not None:
            self._teacher.to(device, self._half if on_gpu else torch.float32)
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        self._averaged, self._current = (
            [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]
            for model in (self.average, network)
        )
        self._parameters = list(self._student.parameters())
        self._optimiser = make_optimiser(self._student, recipe)
        self._forward: Any = None

    def step(
        self, pixels: Tensor, clean: Tensor, targets: Tensor, step: int, progress: float
    ) -> Tensor:
        """Learn from one batch and return the losses, in the order of LOSS_NAMES."""
        on_gpu = self.device.type == "cuda"
        with torch.autocast("cuda", self._half, enabled=on_gpu, cache_enabled=False):
            self._forward = self._forward or self._prepare(pixels)
            outputs = self._forward(pixels)
        losses = detection_loss(self._student.network.decode(outputs), targets)
        imitation = losses.new_zeros(())
        if self._teacher is not None:
            imitation = self.recipe.teacher_weight * imitation_loss(
                outputs[-1], self._teacher(clean)
            )
        losses = torch.cat((losses, imitation[None]))

        schedule(self._optimiser, self.recipe, progress)
        self._optimiser.zero_grad()
        self._scaler.scale(losses.sum()).backward()
        self._scaler.unscale_(self._optimiser)
        nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM)
        self._scaler.step(self._optimiser)
        self._scaler.update()
        # The average looks back over about a tenth of the steps so far.
        decay = min((step + 1) / (step + 10), MAX_AVERAGE_DECAY)
        torch._foreach_lerp_(self._averaged, self._current, 1 - decay)
        return losses.detach()

    def state(self) -> dict[str, Tensor]:
        moments = self._optimiser.state_dict()["state"]
        return {
            **self._student.state_dict(prefix="student/"),
            **self.average.state_dict(prefix="average/"),
            **{f"optimiser/{i}/{key}": t for i, each in moments.items() for key, t in each.items()},
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = {"student": {}, "average": {}, "optimiser": {}}
        for name, tensor in tensors.items():
            part, key = name.split("/", 1)
            parts[part][key] = tensor
        self._student.load_state_dict(parts["student"])
        self.average.load_state_dict(parts["average"])
        ordered = [p for group in self._optimiser.param_groups for p in group["params"]]
        moments: dict[int, dict[str, Tensor]] = {}
        for name, tensor in parts["optimiser"].items():
            index, key = name.split("/")
            # The fused optimiser needs its moments in the parameters' memory layout.
            laid_out = (
                torch.empty_like(ordered[int(index)]).copy_(tensor) if tensor.ndim else tensor
            )
            moments.setdefault(int(index), {})[key] = laid_out
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": moments})

    def _prepare(self, pixels: Tensor) -> nn.Module:
        if distributed.is_initialized():
            return nn.parallel.DistributedDataParallel(self._student)
        if self.device.type == "cuda":  # launching these small kernels takes longer than they run
            return cast(
                nn.Module, torch.cuda.make_graphed_callables(self._student, (pixels.clone(),))
            )
        return self._student
