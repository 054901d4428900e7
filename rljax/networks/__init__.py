"""Flax networks. Each takes stacked observations, `[batch, stack, *frame]`, and gives float32."""

from rljax.networks.heads import Actor, Critic, QNetwork
from rljax.networks.precision import fastest_image_dtype
from rljax.networks.torsos import MLP, Flatten, NatureCNN, OneHot

__all__ = [
    "MLP",
    "Actor",
    "Critic",
    "Flatten",
    "NatureCNN",
    "OneHot",
    "QNetwork",
    "fastest_image_dtype",
]
