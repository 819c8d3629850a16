"""Distilling a pretrained DINOv2's view of the clean image into a network's features."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import ModelError
from ..networks.network import normalise

GUIDED_STRIDE = 16


class Teacher(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        from transformers import Dinov2Model  # slow to import, and only a teacher needs it

        if not (folder / "model.safetensors").is_file():
            raise ModelError(f"teacher {folder} is not a download of a DINOv2 model")
        self.model = Dinov2Model.from_pretrained(
            folder, local_files_only=True, use_safetensors=True
        )
        self.width: int = self.model.config.hidden_size
        self.requires_grad_(False).eval()

    def forward(self, pixels: Tensor) -> Tensor:
        """Return one descriptor per stride-16 cell, less the batch's mean descriptor."""
        cells = pixels.shape[1] // GUIDED_STRIDE
        side = cells * self.model.config.patch_size
        rgb = functional.interpolate(normalise(pixels).flip(1), (side, side), mode="bilinear")
        tokens = self.model(rgb.to(self.model.dtype)).last_hidden_state[:, 1:].float()
        return (tokens - tokens.mean((0, 1))).unflatten(1, (cells, cells)).permute(0, 3, 1, 2)


def projector(inputs: int, outputs: int) -> nn.Module:
    """Maps the network's features to the teacher's. It is dropped after training."""
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1), nn.GELU(), nn.Conv2d(outputs, outputs, 1))


def imitation_loss(projected: Tensor, wanted: Tensor) -> Tensor:
    return 1 - torch.cosine_similarity(projected.float(), wanted, dim=1).mean()
