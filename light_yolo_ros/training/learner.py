"""One optimisation step: the network, its running average and the optimiser."""

import copy

import torch
from torch import Tensor, distributed, nn

from ..networks import Network
from .loss import detection_loss
from .optimiser import make_optimiser, schedule
from .recipe import Recipe

LOSS_NAMES = ("box_loss", "score_loss")
MAX_GRADIENT_NORM = 10.0
MAX_AVERAGE_DECAY = 0.9995


class Learner:
    def __init__(self, network: Network, recipe: Recipe, device: torch.device) -> None:
        self.recipe, self.device = recipe, device
        on_gpu = device.type == "cuda"
        has_bfloat16 = on_gpu and torch.cuda.get_device_capability(device)[0] >= 8
        self._half = torch.bfloat16 if has_bfloat16 else torch.float16
        self._scaler = torch.amp.GradScaler(enabled=on_gpu and not has_bfloat16)
        self._network = network.train()
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        self._averaged, self._current = (
            [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]
            for model in (self.average, network)
        )
        self._parameters = list(network.parameters())
        self._optimiser = make_optimiser(network, recipe)
        is_shared = distributed.is_initialized()
        self._forward = nn.parallel.DistributedDataParallel(network) if is_shared else network

    def step(self, pixels: Tensor, targets: Tensor, step: int, progress: float) -> Tensor:
        """Learn from one batch and return the losses, in the order of LOSS_NAMES."""
        with torch.autocast("cuda", self._half, enabled=self.device.type == "cuda"):
            predictions = self._forward(pixels)
        losses = detection_loss(predictions, targets)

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
            **self._network.state_dict(prefix="network/"),
            **self.average.state_dict(prefix="average/"),
            **{f"optimiser/{i}/{key}": t for i, each in moments.items() for key, t in each.items()},
        }

    def restore(self, tensors: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = {"network": {}, "average": {}, "optimiser": {}}
        for name, tensor in tensors.items():
            part, key = name.split("/", 1)
            parts[part][key] = tensor
        self._network.load_state_dict(parts["network"])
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
