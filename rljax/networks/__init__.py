"""Flax modules. A network is a torso and a head, with float32 parameters and outputs."""

from rljax.networks.dense import NoisyDense
from rljax.networks.encoders import HadamaxCNN, ImpalaCNN, MotionCNN, NatureCNN
from rljax.networks.heads import (
    CategoricalHead,
    DeterministicHead,
    GaussianHead,
    ImplicitQuantileHead,
    QHead,
    QuantileHead,
    ValueHead,
)
from rljax.networks.precision import fastest_image_dtype
from rljax.networks.recurrent import GRU, LSTM
from rljax.networks.residual import ResidualMLP, with_unit_norms
from rljax.networks.torsos import MLP, Flatten, Joined, OneHot
from rljax.networks.whole import CategoricalCritic, Critic, Network

__all__ = [
    "GRU",
    "LSTM",
    "MLP",
    "CategoricalCritic",
    "CategoricalHead",
    "Critic",
    "DeterministicHead",
    "Flatten",
    "GaussianHead",
    "HadamaxCNN",
    "ImpalaCNN",
    "ImplicitQuantileHead",
    "Joined",
    "MotionCNN",
    "NatureCNN",
    "Network",
    "NoisyDense",
    "OneHot",
    "QHead",
    "QuantileHead",
    "ResidualMLP",
    "ValueHead",
    "fastest_image_dtype",
    "with_unit_norms",
]
