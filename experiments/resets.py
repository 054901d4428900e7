"""Resets with an annealed n, as in BBF (Schwarzer et al., 2023), for many updates on few steps.

At each reset the convolutions keep half of their weights, and the layers after them none. Long
returns then spread the rewards quickly, and shorter ones take over as the values settle.
"""

import rljax


def with_resets(period):
    return rljax.DQN(
        steps_per_update=0.5,
        reset_every=period,
        reset_layers={"*": 0, "Convolution": 0.5},
        n_step=f"exponential(10, 3, {period // 4}, {period})",
        gamma=f"linear(0.97, 0.997, {period // 4}, {period})",
    )


if __name__ == "__main__":
    run = rljax.train(with_resets(20_000), "Pong-v5", atari_protocol="atari-100k")
