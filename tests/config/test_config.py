import codecs
from itertools import product
from pathlib import Path
from typing import get_type_hints

import pytest

import rljax
from rljax import DQN, UsageError
from rljax.agents import AGENTS
from rljax.config.config_file import parse_yaml, read_config, to_yaml
from rljax.config.resolving import Config
from rljax.config.run_options import RunOptions
from rljax.config.settings import Settings
from rljax.envs import EnvFactory
from rljax.learning.options.marks import Mark

EXPERIMENTS = sorted((Path(__file__).parents[2] / "experiments").glob("*.yaml"))
EXPERIMENTS = [path for path in EXPERIMENTS if "sweep" not in read_config(path)]
DISCRETE = ["CartPole-v1", "LunarLander-v3", "FrozenLake-v1", "Pong-v5", "Breakout-v5"]
CONTINUOUS = ["Pendulum-v1", "MountainCarContinuous-v0", "BipedalWalker-v3", "HalfCheetah-v4"]
ENVS = (
    dict.fromkeys(AGENTS, DISCRETE)
    | dict.fromkeys(("ddpg", "td3", "td3-bc", "sac", "flashsac", "drqv2"), CONTINUOUS)
    | dict.fromkeys(("ppo", "a2c", "reinforce"), DISCRETE + CONTINUOUS)
    | {"tabular-q": ["Taxi-v4"]}
)


def resolve_file(tmp_path, content):
    (tmp_path / "run.yaml").write_bytes(content)
    values = read_config(tmp_path / "run.yaml")
    return Config.resolve(values.pop("agent"), values)


TEXT = "agent: dqn\nenv: CartPole-v1\nlearning_rate: 1e-4  # α\ntotal_steps: 5.0e4\n"  # noqa: RUF001


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-16"),
        TEXT.replace("5.0e4", "50_000").encode(),
        TEXT.replace("5.0e4", "'5e4'").replace("_", "-").replace("dqn", "DQN").encode(),
    ],
)
def test_numbers_in_a_file_are_numbers_however_it_is_saved(tmp_path, content):
    agent, run = resolve_file(tmp_path, content)
    assert (agent.learning_rate, run.total_steps, type(run.total_steps)) == (0.0001, 50_000, int)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "option: value"),
        (b"gamma: 1\ngamma: 0", 'line 2.*duplicate key "gamma"'),
        (b"n_step: 1\nn-step: 2", "n_step twice"),
        (b"a: [1\nb: 2", "line 2 is not valid YAML"),
        (b"a: \xff", "not valid YAML"),
        (b"a: 2027-13-45", "not valid YAML"),
        (b"sweep: {grid: {total_steps: [1,000, 5,000]}}", "1,000 is read as two values"),
        (b"a: [1,500, 2,500]", "1,500 is read as two values"),
        (b"a: [0,5, 0,9]", "0,5 is read as two values"),
        (b"a: 1\nb: {size: 2,500}", "line 2: 2,500 is read as two values"),
        (b"a: &a " + b"x" * 5_000 + b"\nb: [" + b"*a, " * 15_000 + b"]", "more than 100,000 bytes"),
        (b"a: !!bool maybe", "not valid YAML"),
        (b"a: !!python/name:os.getcwd", "not valid YAML"),
        (b"a: " + b"[" * 50_000, "nested"),
        (b"a: &a [1, 1]\nb: &b [*a, *a]", "alias"),
        (b"a: &a [" + b"1," * 999 + b"]\nb: [" + b"*a," * 999 + b"]", "more than 20,000 values"),
        (b"#" * 100_001, "over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        resolve_file(tmp_path, content)


def test_a_name_is_the_same_however_its_accents_are_stored():
    assert Config.resolve("dqn", {"env": "CartPole-v1", "name": "e\u0301"}).run.name == "\u00e9"


def test_the_user_overrides_the_env_which_overrides_its_family():
    def resolve(env, agent, **given):
        return Config.resolve(agent, {"env": env, **given})

    assert resolve("Breakout-v5", DQN()).run.total_steps == 10_000_000
    assert resolve("Pong-v5", DQN()).run.total_steps < 10_000_000
    # A value that equals the field's default still counts as given.
    agent, run = resolve("Pong-v5", DQN(double=False), action_repeat=1, sized_for="cpu")
    assert (agent.double, agent.dueling, agent.hidden_sizes) == (False, True, (256,))
    assert (run.action_repeat, run.frame_stack) == (1, 4)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"target_update_period": 500}, (500, 1)),
        ({"target_update_period": 1}, (1, 0.02)),
        ({"tau": 1}, (100, 1)),
        ({"tau": 0.5, "target_update_period": 7}, (7, 0.5)),
        ({"tau": 0.01, "preset": "paper"}, (1, 0.01)),
        ({"tau": 1, "preset": "paper"}, (250, 1)),
    ],
)
def test_a_target_period_or_tau_set_alone_means_what_it_usually_does(given, expected):
    agent, _ = Config.resolve("dqn", {"env": "CartPole-v1", **given})
    assert (agent.target_update_period, agent.tau) == expected


@pytest.mark.parametrize(
    ("agent", "preset"), [*product(AGENTS, ["default", "paper"]), ("rainbow", "atari-100k")]
)
def test_every_preset_builds_and_runs_again_and_paper_has_no_extensions(agent, preset):
    for env in ENVS[agent]:
        config = Config.resolve(agent, {"env": env, "preset": preset})
        assert config.agent.build(config.task(EnvFactory(config.run).spec)).sampler.cadence.rate > 0
        stored = config.as_dict()
        assert Config.resolve(stored.pop("agent"), stored).as_dict() == config.as_dict()
        without_pictures = ["random_shift 0", "shared_encoder False"] * (agent == "drqv2")
        assert preset != "paper" or config.agent.extensions() == without_pictures


@pytest.mark.parametrize("path", EXPERIMENTS, ids=lambda path: path.name)
def test_every_experiment_runs(path):
    short = {"total_steps": 128, "learning_starts": 32, "batch_size": 2, "num_envs": 2}
    short |= {"buffer_size": 128}
    settings = read_config(path) | {"eval_episodes": 0}
    rollout = {"total_steps": 160, "num_envs": 2, "rollout_steps": 64, "batch_size": 64}
    settings |= rollout if settings["agent"] == "ppo" else short
    assert rljax.train(**settings, progress=False).summary["updates"] > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gama": 0.9}, "DQN has no option 'gama'. Did you mean gamma?"),
        ({"gamma": 1.5}, "Bad gamma 1.5: should be less than or equal to 1."),
        ({"learning_rate": float("nan")}, "Bad learning_rate nan: should be a finite number."),
        ({"batch_size": 1.5}, "Bad batch_size 1.5: should be a valid integer"),
        ({"batch_size": True}, "Bad batch_size True: should be a number."),
        ({"hidden_sizes": [64, 0]}, "Bad hidden_sizes 0: should be greater than or equal to 1."),
    ],
)
def test_a_bad_option_is_named_with_its_rule(options, message):
    with pytest.raises(UsageError) as caught:
        DQN(**options)
    assert str(caught.value).startswith(message)


def test_a_variant_has_its_defining_values_without_a_preset():
    rainbow, ddpg, a2c = rljax.Rainbow(), rljax.DDPG(), rljax.A2C()
    assert (rainbow.noisy, rainbow.prioritized, rainbow.n_step) == (True, True, 3)
    assert (ddpg.twin_critics, ddpg.policy_delay, a2c.clip) == (False, 1, None)
    assert rainbow.extensions() == ddpg.extensions() == a2c.extensions() == []
    assert rljax.Rainbow(noisy=False, n_step=1).extensions() == ["n_step 1", "noisy False"]


def test_the_keywords_that_editors_complete_are_the_options():
    options = {name for kind in (RunOptions, *AGENTS.values()) for name in kind.model_fields}
    hints = get_type_hints(Settings)
    assert hints.keys() == options - {"env"}
    scheduled = {name for kind in AGENTS.values() for name in kind.marked(Mark.SCHEDULED)}
    assert {name for name, hint in hints.items() if "Callable" in str(hint)} == scheduled


def test_words_are_read_as_people_mean_them_and_written_so_that_they_stay():
    text = """
max_grad_norm: none
name: no
actions: [NONE, LEFT]
hidden_sizes: [64,128,256]
env-options: {is_slippery: no, wind: On, mode: 'off', render: None, on: 1}
sweep: {grid: {clip: [none, 1], env_options.wind: [yes, no], actions: [[NONE]]}}
"""
    values = {
        "max_grad_norm": None,
        "name": "no",
        "actions": ["NONE", "LEFT"],
        "hidden_sizes": [64, 128, 256],
        "env-options": {"is_slippery": False, "wind": True, "mode": "off", "render": None, "on": 1},
        "sweep": {
            "grid": {"clip": [None, 1], "env_options.wind": [True, False], "actions": [["NONE"]]}
        },
    }
    assert parse_yaml(text, "it") == values == parse_yaml(to_yaml(values), "it")
    assert parse_yaml("no", "a flag", "env_options.is_slippery") is False
    assert DQN(loss=lambda standard, penalty="l2": standard, penalty=None).penalty == "none"


@pytest.mark.parametrize(
    ("given", "categorical"),
    [
        ({}, True),
        ({"loss": lambda standard: standard}, True),
        ({"v_min": 0, "v_max": 900}, True),
        ({"loss": lambda batch, online: {"critic": batch.reward}}, False),
        ({"huber_delta": 1}, False),
        ({"normalize_rewards": False}, False),
        ({"temperature": 0.2, "learn_temperature": False}, False),
    ],
)
def test_a_preset_gives_up_its_categorical_critics_for_settings_that_need_plain_ones(
    given, categorical
):
    config, _ = Config.with_factory("sac", {"env": "HalfCheetah-v4"} | given)
    assert config.agent.categorical == categorical


def test_whether_an_option_has_an_effect_goes_by_the_preset_for_the_envs_spaces():
    config, _ = Config.with_factory("td3", {"env": "Hopper-v4", "num_atoms": 11, "noise_hold": 4})
    assert (config.agent.num_atoms, config.agent.noise_hold) == (11, 4)
    with pytest.raises(UsageError, match="num_atoms has no effect unless categorical is on"):
        Config.with_factory("td3", {"env": "Pendulum-v1", "num_atoms": 11})
