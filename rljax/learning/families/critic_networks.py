"""The networks that an actor-critic's options give it."""

import flax.linen as nn

from rljax.errors import UsageError
from rljax.learning.architecture import AFTER_CUSTOM_NETWORK, dense_layers, has_convolutions, torso
from rljax.learning.custom.custom_network import CustomCritic, CustomTorso, make_network
from rljax.learning.families.critic_options import ActorCriticOptions
from rljax.learning.state import Task
from rljax.networks import MLP, CategoricalCritic, Critic, ResidualMLP


def shared_encoder(options: ActorCriticOptions, task: Task) -> nn.Module | None:
    if not options.shared_encoder:
        return None
    if options.network is None and not has_convolutions(task.spec):
        raise UsageError(
            f"shared_encoder has no effect on {task.spec.name}, which shows no pictures, "
            "unless you give a network to share."
        )
    return torso(options, task.spec, ())


def own_torso(
    options: ActorCriticOptions, task: Task, sizes: tuple[int, ...] | None = None
) -> nn.Module:
    """What a part has of its own: a whole torso, or the dense layers after a shared encoder."""
    if not (options.shared_encoder or options.residual):
        return torso(options, task.spec, sizes)
    layers = _layers(options, task, _usual_sizes(options) if sizes is None else sizes)
    if not options.shared_encoder:
        return nn.Sequential([torso(options, task.spec, ()), layers])
    if options.bottleneck is None:
        return layers
    narrow = MLP((options.bottleneck,), True, layers.dtype, activation=nn.tanh)
    return nn.Sequential([narrow, layers])


def _layers(options: ActorCriticOptions, task: Task, sizes: tuple[int, ...]) -> MLP | ResidualMLP:
    dense = dense_layers(options, task.spec, sizes)
    return (
        ResidualMLP(sizes, options.residual_expansion, dense.dtype) if options.residual else dense
    )


def _usual_sizes(options: ActorCriticOptions) -> tuple[int, ...]:
    return options.hidden_sizes if options.network is None else AFTER_CUSTOM_NETWORK


def critic_network(options: ActorCriticOptions, task: Task) -> nn.Module:
    if options.critic_network is not None:
        arguments = options.critic_network_options
        network = make_network(options.critic_network, arguments, "critic_network_options")
        return CustomCritic(CustomTorso(network, takes_stacks=not options.shared_encoder))
    layer, sizes = (
        options.action_layer if options.network is None else 0,
        options.critic_hidden_sizes,
    )
    sizes = _usual_sizes(options) if sizes is None else sizes
    if layer >= len(sizes):
        raise UsageError(
            f"action_layer {layer} leaves none of the critic's {len(sizes)} hidden layers to "
            "see the action. Lower it, or add a layer to critic_hidden_sizes."
        )
    own = options.model_copy(update={"layer_norm": options.layer_norm or options.critic_layer_norm})
    parts = own_torso(own, task, sizes[:layer]), _layers(own, task, sizes[layer:])
    if options.has_atoms:
        return CategoricalCritic(*parts, tuple(options.atoms.tolist()))
    return Critic(*parts)
