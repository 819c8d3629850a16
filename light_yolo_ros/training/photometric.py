"""What light and cameras do to a picture, applied to a whole batch at once."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..core.detections import Floats
from .mosaic import to_device
from .recipe import Recipe

BLUR_KERNEL = 7
DARKEST_MEAN = 4 / 255
_LUMA = np.array((0.114, 0.587, 0.299))
_ABOUT_GREY = np.array(((0, -1, 1), (1, 0, -1), (-1, 1, 0))) / np.sqrt(3)


def distort(pixels: Tensor, recipe: Recipe, rng: np.random.Generator) -> Tensor:
    """Take (batch, height, width, 3) floats from 0 to 255 and return them distorted, as uint8."""
    count, device = len(pixels), pixels.device

    def sometimes(chance: float, low: float, high: float, otherwise: float = 0.0) -> Floats:
        return np.where(rng.random(count) < chance, rng.uniform(low, high, count), otherwise)

    def each(values: Floats) -> Tensor:
        return to_device(values.astype(np.float32), device).view(count, -1, 1, 1)

    def patches(cells: int) -> Tensor:
        coarse = each(rng.standard_normal((count, cells * cells))).view(count, 1, cells, cells)
        return functional.interpolate(coarse, pixels.shape[1:3], mode="bicubic")

    colour, corruption = recipe.colour, recipe.corruption
    mix = each(_colour_matrices(count, recipe, rng)).view(count, 3, 3, 1, 1) / 255
    source = pixels.permute(0, 3, 1, 2).contiguous()
    x = (mix[:, :, 0] * source[:, :1]).addcmul_(mix[:, :, 1], source[:, 1:2])
    x = x.addcmul_(mix[:, :, 2], source[:, 2:]).clamp_(min=1e-4)
    x = x.pow_(each(np.exp(sometimes(colour / 2, -0.5, 0.6))))
    x = x.mul_((patches(5) * each(sometimes(2 * corruption, 0, 0.6))).exp_())  # shade
    glare = (patches(3) * each(sometimes(corruption, 0, 0.35))).clamp_(0, 0.7)
    x = x.lerp_(x.new_ones(()), glare)
    x = x.lerp_(each(rng.uniform(0.2, 0.9, count)), each(sometimes(corruption, 0, 0.75)))  # haze
    x = _blurred(x, each(_blur_kernels(count, 1.5 * corruption, rng)))

    # An image that is dark already is not dimmed or drowned until nothing is left to learn from.
    level = x.mean((1, 2, 3), keepdim=True)
    dimming = sometimes(colour, -0.5, 0.4) + sometimes(1.5 * corruption, -3.0, -0.5)
    exposure = torch.maximum(each(np.exp(dimming)), (DARKEST_MEAN / level).clamp(max=1))
    noise = each(sometimes(2 * corruption, 0, 1) ** 2 * 0.3) * (level * exposure).clamp(max=0.3)
    generator = torch.Generator(device).manual_seed(int(rng.integers(2**62)))
    grain = torch.randn(x.shape, generator=generator, device=device)
    x = x.mul_(exposure * 255).addcmul_(grain, noise * 255)
    return x.clamp_(0, 255).round_().byte().permute(0, 2, 3, 1).contiguous()


def _colour_matrices(count: int, recipe: Recipe, rng: np.random.Generator) -> Floats:
    """Hue, saturation and colour cast, as one 3x3 matrix per image."""
    applies = rng.random((count, 1, 1)) < recipe.colour
    hue = np.radians(rng.normal(0, recipe.hue_degrees, (count, 1, 1))) * applies
    turn = np.eye(3) + np.sin(hue) * _ABOUT_GREY + (1 - np.cos(hue)) * (_ABOUT_GREY @ _ABOUT_GREY)
    saturation = np.exp(rng.uniform(-0.7, 0.45, (count, 1, 1)) * applies)
    saturation *= rng.random((count, 1, 1)) >= recipe.corruption / 4  # a grey camera
    strength = np.where(rng.random((count, 1, 1)) < recipe.corruption, 0.25, 0.06 * applies)
    cast = np.exp(rng.standard_normal((count, 3, 1)) * strength)
    return cast * ((saturation * np.eye(3) + (1 - saturation) * _LUMA) @ turn)


def _blur_kernels(count: int, chance: float, rng: np.random.Generator) -> Floats:
    """Gaussians that are round (defocus) or drawn out (motion); a sharp image gets a point."""
    sigma = rng.uniform(0.3, (2.5, 1.3), (count, 2))
    sigma = np.where(rng.random((count, 1)) < chance, sigma, 0.1)[..., None, None]
    angle = rng.uniform(0, np.pi, (count, 1, 1))
    y, x = np.mgrid[:BLUR_KERNEL, :BLUR_KERNEL] - BLUR_KERNEL // 2
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    kernels = np.exp(-((along / sigma[:, 0]) ** 2 + (across / sigma[:, 1]) ** 2) / 2)
    kernels[kernels < 1e-6] = 0  # denormal floats slow a CPU down
    return kernels / kernels.sum(axis=(1, 2), keepdims=True)


def _blurred(x: Tensor, kernels: Tensor) -> Tensor:
    weight = (
        kernels.view(-1, 1, 1, BLUR_KERNEL, BLUR_KERNEL).expand(-1, 3, -1, -1, -1).flatten(0, 1)
    )
    padded = functional.pad(x, (BLUR_KERNEL // 2,) * 4, mode="replicate").flatten(0, 1)
    return functional.conv2d(padded[None], weight, groups=len(weight)).view(x.shape)
