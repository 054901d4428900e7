"""The presets and suites that follow a source, against that source's figures in its own units."""

# ruff: noqa: C408

import math
import re
from pathlib import Path

import jax.numpy as jnp
import pytest

from rljax.agents import AGENTS
from rljax.config.config_file import parse_yaml, read_config
from rljax.config.resolving import Config
from rljax.envs import EnvFactory
from rljax.errors import UsageError
from rljax.learning.optimizer import Optimizer

ROOT = Path(__file__).parents[2]
FRAMES = 4  # in one step of an agent
LEARN_PERIOD = 16  # DQN Zoo's frames per update
WHOLE_SQUARE = 2  # for a weight on the squared error, which value_weight halves

ATARI = dict(action_repeat=FRAMES, frame_stack=4, grey=True, reward_clip=1, reward_scale=1)
NATURE = ATARI | dict(encoder="nature", hidden_sizes=[512], activation="relu", precision="float32")
NO_FIRE = dict(env_options={"use_fire_reset": False})

# DQN Zoo's run_atari.py files. Rainbow's table, the 200 quantiles and the 32 fractions are the
# papers'.
ZOO = NATURE | NO_FIRE
ZOO |= dict(total_steps=200e6 / FRAMES, num_envs=1, buffer_size=1e6, learning_starts=0.05 * 1e6)
ZOO |= dict(batch_size=32, steps_per_update=LEARN_PERIOD / FRAMES, n_step=1, layer_norm=False)
ZOO |= dict(target_update_period=4e4 / LEARN_PERIOD, tau=1, anneal_learning_rate=False)
ZOO |= dict(double=False, dueling=False, prioritized=False, noisy=False)
GREEDY = dict(epsilon_start=1, epsilon_end=0.01, epsilon_steps=0.02 * 200e6 / FRAMES)
DQN = ZOO | GREEDY | dict(epsilon_end=0.1, huber_delta=1, max_grad_norm=None, learning_rate=2.5e-4)
DQN |= dict(optimizer="rmsprop", optimizer_epsilon=0.01 / 32**2)
DQN |= dict(rmsprop_decay=0.95, rmsprop_centered=True)
ADAM = dict(optimizer="adam", optimizer_epsilon=0.01 / 32, max_grad_norm=10)
ATOMS = dict(num_atoms=51, v_min=-10, v_max=10)
C51 = ZOO | GREEDY | ADAM | ATOMS | dict(learning_rate=2.5e-4)
QRDQN = ZOO | GREEDY | ADAM | dict(learning_rate=5e-5, num_quantiles=200, huber_delta=1)
IQN = QRDQN | dict(num_quantiles=64, policy_quantiles=32)
IQN |= dict(max_grad_norm=None, learning_starts=0.02 * 1e6)
RAINBOW = ZOO | ADAM | ATOMS | dict(learning_rate=2.5e-4 / 4, optimizer_epsilon=1.5e-4, n_step=3)
RAINBOW |= dict(learning_starts=80e3 / FRAMES, target_update_period=32e3 / LEARN_PERIOD)
RAINBOW |= dict(double=True, dueling=True, noisy=True, noisy_sigma=0.5)
RAINBOW |= dict(prioritized=True, priority_alpha=0.5, priority_beta=0.4)

# The table of Clark et al. (2025), and the authors' Agent.py.
BTR = ATARI | dict(total_steps=200e6 / FRAMES, num_envs=64, steps_per_update=64, batch_size=256)
BTR |= dict(buffer_size=2**20, learning_starts=200e3, n_step=3, gamma=0.997, priority_alpha=0.2)
BTR |= dict(learning_rate=1e-4, optimizer_epsilon=0.005 / 256, max_grad_norm=10, layer_norm=False)
BTR |= dict(target_update_period=500, tau=1, num_quantiles=8, hidden_sizes=[512], noisy_sigma=0.5)
BTR |= dict(encoder="impala", encoder_width=2, spectral_norm=True, pool_size=6)
BTR |= dict(munchausen_temperature=0.03, munchausen_alpha=0.9, munchausen_online=True)
BTR |= dict(separate_streams=True, noisy_only=False, atari_protocol="sticky")

# purejaxql's pqn_atari.yaml and pqn_cartpole.yaml.
PQN = dict(optimizer="radam", optimizer_epsilon=1e-8, max_grad_norm=10, layer_norm=True)
PQN |= dict(huber_delta=None, epsilon_start=1)
PQN_ATARI = PQN | NATURE | dict(total_steps=5e7, epsilon_steps=0.1 * 5e7, epsilon_end=0.001)
PQN_ATARI |= dict(num_envs=128, rollout_steps=32, num_epochs=2, num_minibatches=32, q_lambda=0.65)
PQN_ATARI |= dict(learning_rate=2.5e-4, anneal_learning_rate=False, env_options={})
PQN_CART = PQN | dict(total_steps=5e5, epsilon_steps=0.2 * 5e5, epsilon_end=0.2, reward_scale=0.1)
PQN_CART |= dict(num_envs=32, rollout_steps=64, num_epochs=4, num_minibatches=16, q_lambda=0.95)
PQN_CART |= dict(learning_rate=1e-4, anneal_learning_rate=True, hidden_sizes=[256, 256])

# The PPO paper's tables 3 and 5, and a2c and ppo2 in OpenAI's baselines.
BASELINES = dict(max_grad_norm=0.5, optimizer_epsilon=1e-5, anneal_learning_rate=True)
SHARED = NATURE | dict(total_steps=40e6 / FRAMES, shared_torso=True, entropy_weight=0.01)
SHARED |= dict(normalize_observations=False, normalize_rewards=False, env_options={})
MLP = dict(hidden_sizes=[64, 64], activation="tanh")
MLP |= dict(normalize_observations=True, normalize_rewards=True)
PPO = BASELINES | dict(optimizer="adam", gae_lambda=0.95, clip_value=True)
PPO |= dict(normalize_advantages=True)
PPO_ATARI = PPO | SHARED | dict(num_envs=8, rollout_steps=128, num_minibatches=8 * 128 / (32 * 8))
PPO_ATARI |= dict(num_epochs=3, learning_rate=2.5e-4, clip=0.1, value_weight=1 * WHOLE_SQUARE)
PPO_MUJOCO = PPO | MLP | dict(num_envs=1, rollout_steps=2048, num_minibatches=2048 / 64)
PPO_MUJOCO |= dict(num_epochs=10, learning_rate=3e-4, clip=0.2, entropy_weight=0, total_steps=1e6)
PPO_MUJOCO |= dict(shared_torso=False, value_weight=0.5)  # ppo2 halves the square too
A2C = BASELINES | dict(optimizer="rmsprop", rmsprop_decay=0.99, rmsprop_centered=False)
A2C |= dict(learning_rate=7e-4, value_weight=0.5 * WHOLE_SQUARE, entropy_weight=0.01)
A2C |= dict(num_envs=16, rollout_steps=5, num_epochs=1, num_minibatches=1, shared_torso=True)
A2C |= dict(clip=None, gae_lambda=1, normalize_advantages=False)

# The DDPG and TD3 papers, and softlearning's variants.py.
CRITICS = dict(num_envs=1, steps_per_update=1, n_step=1, buffer_size=1e6, optimizer="adam")
CRITICS |= dict(anneal_learning_rate=False, max_grad_norm=None, critic_hidden_sizes=None)
DDPG = CRITICS | dict(total_steps=2.5e6, hidden_sizes=[400, 300], action_layer=1, batch_size=64)
DDPG |= dict(learning_rate=1e-4, critic_learning_rate=1e-3, critic_weight_decay=1e-2, tau=0.001)
DDPG |= dict(noise="ornstein-uhlenbeck", noise_sigma=0.2, noise_theta=0.15)
DDPG |= dict(twin_critics=False, policy_delay=1, target_noise=0)
TWINS = CRITICS | dict(tau=0.005, action_layer=0, critic_learning_rate=None, critic_weight_decay=0)
TD3 = TWINS | dict(total_steps=1e6, hidden_sizes=[400, 300], batch_size=100, learning_rate=1e-3)
TD3 |= dict(noise="gaussian", noise_sigma=0.1, target_noise=0.2, target_noise_clip=0.5)
TD3 |= dict(twin_critics=True, policy_delay=2)
SAC = TWINS | dict(hidden_sizes=[256, 256], batch_size=256, learning_rate=3e-4)
SAC |= dict(learning_starts=10 * 1000, temperature=1, learn_temperature=True, target_entropy=None)
# FlashSAC's flashSAC.yaml and run_mujoco.sh, and DrQ-v2's config.yaml.
FLASH = dict(num_envs=1, steps_per_update=1, n_step=1, buffer_size=1e6, learning_starts=1e4)
FLASH |= dict(hidden_sizes=[128] * 2, critic_hidden_sizes=[256] * 2, residual_expansion=4, tau=0.01)
FLASH |= dict(batch_size=512, num_atoms=101, policy_delay=2, noise_hold=16, target_sigma=0.15)
FLASH |= dict(learning_rate="cosine(0.0003, 0.00015)", unit_norm=True, total_steps=1e6)
DRQ = dict(num_envs=1, steps_per_update=2, buffer_size=1e6, learning_starts=4_000 / 2, tau=0.01)
DRQ |= dict(action_repeat=2, frame_stack=3, hidden_sizes=[1024] * 2, noise_clip=0.3)
DRQ |= dict(learning_rate=1e-4, n_step=3, batch_size=256, total_steps=3.1e6 / 2)
DRQ |= dict(noise_sigma="linear(1, 0.1, 500000)")
EASY = dict(total_steps=1.1e6 / 2, noise_sigma="linear(1, 0.1, 100000)")
TD3_RANDOM_STEPS = dict(HalfCheetah=1e4, Ant=1e4, Hopper=1e3, Walker2d=1e3)
SAC_BUDGETS = dict(Hopper=1e6, HalfCheetah=3e6, Walker2d=3e6, Ant=3e6, Humanoid=1e7)
VERSIONS = 3, 4, 5

PAPERS = {
    ("dqn", "Pong-v5"): DQN,
    ("c51", "Pong-v5"): C51,
    ("qrdqn", "Pong-v5"): QRDQN,
    ("iqn", "Pong-v5"): IQN,
    ("rainbow", "Pong-v5"): RAINBOW,
    ("btr", "Pong-v5"): BTR,
    ("pqn", "Pong-v5"): PQN_ATARI,
    ("pqn", "CartPole-v1"): PQN_CART,
    ("ppo", "Pong-v5"): PPO_ATARI,
    ("ppo", "Hopper-v4"): PPO_MUJOCO,
    ("a2c", "Pong-v5"): A2C | SHARED,
    ("a2c", "Hopper-v4"): A2C | MLP,
    ("ddpg", "Hopper-v4"): DDPG,
    ("td3-bc", "Hopper-v4"): dict(total_steps=1e6, batch_size=256, hidden_sizes=[256, 256])
    | dict(learning_rate=3e-4, tau=0.005, target_noise=0.2, target_noise_clip=0.5)
    | dict(policy_delay=2, q_weight=2.5, normalize_observations=True),
    ("flashsac", "Hopper-v4"): FLASH,
    ("drqv2", "CheetahRun-v1"): DRQ,
    ("drqv2", "WalkerWalk-v1"): DRQ | EASY | dict(n_step=1, batch_size=512),
    **{
        ("td3", f"{task}-v{version}"): TD3 | dict(learning_starts=steps)
        for task, steps in TD3_RANDOM_STEPS.items()
        for version in VERSIONS
    },
    **{
        ("sac", f"{task}-v{version}"): SAC | dict(total_steps=steps)
        for task, steps in SAC_BUDGETS.items()
        for version in VERSIONS
    },
}

GAMES_100K = """Alien Amidar Assault Asterix BankHeist BattleZone Boxing Breakout ChopperCommand
CrazyClimber DemonAttack Freeway Frostbite Gopher Hero Jamesbond Kangaroo Krull KungFuMaster
MsPacman Pong PrivateEye Qbert RoadRunner Seaquest UpNDown"""
GAMES_57 = f"""{GAMES_100K} Asteroids Atlantis BeamRider Berzerk Bowling Centipede Defender
DoubleDunk Enduro FishingDerby Gravitar IceHockey MontezumaRevenge NameThisGame Phoenix Pitfall
Riverraid Robotank Skiing Solaris SpaceInvaders StarGunner Surround Tennis TimePilot Tutankham
Venture VideoPinball WizardOfWor YarsRevenge Zaxxon"""
GAMES_5 = "BattleZone DoubleDunk NameThisGame Phoenix Qbert"
FULL_BUDGET = NO_FIRE | dict(total_steps=200e6 / FRAMES, buffer_size=1e6)


def check(agent, given, figures):
    resolved, figures = Config.resolve(agent, given).as_dict(), dict(gamma=0.99) | figures
    assert {name: resolved[name] for name in figures} == figures


@pytest.mark.parametrize(("agent", "env"), PAPERS)
def test_a_paper_preset_has_the_figures_of_its_source(agent, env):
    check(agent, {"env": env, "preset": "paper"}, PAPERS[agent, env])


def test_only_agents_whose_papers_have_no_figures_are_left_out():
    assert AGENTS.keys() - {agent for agent, _ in PAPERS} == {"reinforce", "tabular-q"}


def test_atari_100k_has_the_figures_of_data_efficient_rainbow():
    """Those of Kaixhin/Rainbow, which counts steps, and Dopamine's 100 evaluation games."""
    figures = {k: x for k, x in RAINBOW.items() if k not in ("precision", "env_options")}
    figures |= dict(total_steps=1e5, buffer_size=1e5, learning_starts=1600, steps_per_update=1)
    figures |= dict(target_update_period=2000, n_step=20, learning_rate=1e-4, noisy_sigma=0.1)
    figures |= dict(encoder="small", hidden_sizes=[256], eval_episodes=100)
    figures |= dict(atari_protocol="atari-100k")
    check("rainbow", {"env": "Qbert-v5", "preset": "atari-100k"}, figures)


@pytest.mark.parametrize(
    ("name", "games", "figures"),
    [
        ("atari-5", GAMES_5, FULL_BUDGET),
        ("atari-57", GAMES_57, FULL_BUDGET),
        ("atari-100k", GAMES_100K, dict(total_steps=400e3 / FRAMES, atari_protocol="atari-100k")),
    ],
    ids=["5", "57", "100k"],
)
def test_an_atari_suite_has_the_games_and_budget_of_its_source(name, games, figures):
    suite = read_config(ROOT / "experiments" / "suites" / f"{name}.yaml")
    agent, envs = suite.pop("agent"), suite.pop("sweep")["grid"]["env"]
    assert sorted(envs) == sorted(f"{game}-v5" for game in games.split())
    for env in envs:
        check(agent, suite | {"env": env}, ATARI | figures)


@pytest.mark.parametrize(
    ("agent", "variance"), [("a2c", 0.01 * 0.4**2), ("dqn", 0.05 * 0.4**2 - (0.05 * 0.4) ** 2)]
)
def test_the_first_step_of_rmsprop_follows_its_options(agent, variance):
    config = Config.resolve(agent, {"env": "CartPole-v1", "preset": "paper"})
    options, start = config.agent, jnp.zeros(())
    task = config.task(EnvFactory(config.run).spec)
    optimizer, hyper = Optimizer(options, task), options.hyper(task, 0, 0, {})
    moved, *_ = optimizer.step(start, optimizer.init(start, hyper), jnp.float32(0.4), hyper)
    expected = -options.learning_rate * 0.4 / (variance + options.optimizer_epsilon) ** 0.5
    assert float(moved) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    "given",
    [
        {"rmsprop_decay": 0.9},
        {"rmsprop_centered": False},
        {"rmsprop_decay": 0.9, "optimizer": "optax:rmsprop"},
        {"rmsprop_decay": 1, "optimizer": "rmsprop"},
    ],
)
def test_an_option_of_rmsprop_that_cannot_work_is_refused(given):
    with pytest.raises(UsageError, match="rmsprop_"):
        Config.resolve("dqn", {"env": "CartPole-v1", **given})


def test_btrs_epsilon_has_a_time_constant_of_two_million_steps():
    config = Config.resolve("btr", {"env": "Pong-v5", "preset": "paper"})
    options, task = config.agent, config.task(EnvFactory(config.run).spec)
    epsilons = [options.epsilon(options.hyper(task, x, 0, {})) for x in (2e6, 4e6, 2e7)]
    assert epsilons == pytest.approx([1 / math.e, 1 / math.e**2, 0.01], rel=1e-3)


def test_the_worked_conversion_is_rl_zoos_cartpole_entry():
    page = (ROOT / "docs" / "migrating.md").read_text("utf-8")
    (text,) = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    given = parse_yaml(text, "migrating.md")
    train_freq, gradient_steps, interval = 256, 128, 10
    per_update = train_freq / gradient_steps
    figures = dict(total_steps=5e4, epsilon_steps=0.16 * 5e4, epsilon_end=0.04, batch_size=64)
    figures |= dict(steps_per_update=per_update, learning_rate=2.3e-3, learning_starts=1000)
    figures |= dict(target_update_period=max(interval / per_update, gradient_steps), tau=1)
    figures |= dict(optimizer="adam", max_grad_norm=10, huber_delta=1, double=False, n_step=1)
    check(given.pop("agent"), given, figures)
