import subprocess
import sys
from pathlib import Path
from shlex import split

import pytest

import rljax
from rljax.cli import main
from rljax.config.config_file import read_config
from rljax.run import launch, program
from tests.harness import assert_trees_equal


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def asked(monkeypatch):
    """Gives the config of a command, which ends before it compiles."""

    def asked(command):
        with monkeypatch.context() as patch:
            patch.setattr(launch, "Program", lambda config, *_: sys.exit(config))
            with pytest.raises(SystemExit) as ended:
                main(split(command))
        return ended.value.code

    return asked


def test_flags_file_and_python_give_the_same_run_and_so_does_its_config(asked, tmp_path, capsys):
    flags = "--hidden-sizes 8 9 --no-double --max-grad-norm none --env-options max_episode_steps=5"
    assert main(split(f"train dqn --env CartPole-v1 --gamma 0.9 --total-steps 2e3 {flags}")) == 0
    printed = capsys.readouterr().out.splitlines()
    extensions = "layer_norm, n_step 5, epsilon_hold 100, dueling, tau 0.02"
    assert printed[0] == f"dqn on CartPole-v1, default preset; extensions: {extensions}"
    assert printed[-3].startswith("Finished: 2,000 steps and 125 updates")
    assert printed[-2].startswith("Seconds: compile ")
    (folder,) = (tmp_path / "runs").iterdir()
    config = read_config(folder / "config.yaml")
    names = "gamma", "n_step", "num_envs", "hidden_sizes", "double", "max_grad_norm"
    assert [config[name] for name in names] == [0.9, 5, 8, [8, 9], False, None]
    assert rljax.load(folder).summary["eval_returns"] == [5]

    agent = rljax.DQN(gamma=0.9, hidden_sizes=[8, 9], double=False, max_grad_norm=None)
    limit = {"max_episode_steps": 5}
    run = rljax.train(agent, "CartPole-v1", total_steps=2_000, env_options=limit, out="python")
    assert (folder / "config.yaml").read_text() == (run.path / "config.yaml").read_text()
    assert_trees_equal(rljax.load(folder).params, run.params)

    (tmp_path / "run.yaml").write_text(
        "{agent: dqn, env: CartPole-v1, gamma: 0.9, total_steps: 7, hidden_sizes: [8, 9],"
        " double: false, max_grad_norm: null, env_options: {max_episode_steps: 5}}"
    )
    assert asked("train --config run.yaml --total-steps 2_000").as_dict() == run.config
    assert asked("train --config python/config.yaml").as_dict() == run.config


def test_a_flag_displaces_a_files_options_but_their_own_clash_is_refused(asked, tmp_path):
    (tmp_path / "run.yaml").write_text("{agent: dqn, env: CartPole-v1, epsilon_end: 0.3}")
    assert asked("train --config run.yaml --noisy").agent.noisy
    assert main(split("train --config run.yaml --noisy --epsilon-end 0.2")) == 2
    (tmp_path / "run.yaml").write_text("{agent: dqn, env: CartPole-v1, noisy_sigma: 0.3}")
    assert main(split("train --config run.yaml --seed 1")) == 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("trian dqn", "Did you mean train?"),
        ("train", "Name an agent"),
        ("train dqn", "Name an env"),
        ("train dqm --env CartPole-v1", "Did you mean dqn?"),
        ("train dqn --env cartpole-v1", "Unknown env 'cartpole-v1'. Did you mean CartPole-v1?"),
        ("train dqn --env nowhere:make", "Cannot import the env nowhere:make"),
        ("train dqn --env CartPole-v1 --learning-rat 1", "Did you mean --learning-rate?"),
        ("train dqn --env CartPole-v1 --gamma", "expected one argument"),
        ("train dqn --env CartPole-v1 --gamma 2", "Bad gamma"),
        ("train dqn --env CartPole-v1 --learning-rate -1e-3", "Bad learning_rate"),
        ("train dqn --env CartPole-v1 --num-envs 0", "Bad num_envs"),
        ("train dqn --env CartPole-v1 --num-envs 4096 --num-seeds 64", "over the limit"),
        ("train dqn --env CartPole-v1 --preset best", "Choose from default, paper"),
        ("train dqn --env CartPole-v1 --backend gymnasium --env-options g=1", "no option 'g'"),
        ("train dqn --env Pendulum-v1", "needs discrete actions"),
        ("train dqn --env Pong-v5 --buffer-size 1e9", "Lower buffer_size"),
        ("train dqn --env Pong-v5 --frame-stack 0", "Bad frame_stack"),
        ("train dqn --env Pong-v5 --env-options noop_max=0", "Bad noop_max"),
        ("train dqn --env CartPole-v1 --out old", "already holds a run"),
        ("train dqn --env CartPole-v1 --out old/metrics.jsonl", "Cannot start a run"),
        ("train dqn --env none", "Bad env None: should be an id"),
        ("train dqn --env CartPole-v1 --seed -1", "Bad seed -1: "),
        ("train dqn --env CartPole-v1 --out ~no-such-user/run", "Bad path"),
        (
            f"train --config {Path(__file__).parents[2]}/experiments/exploration.yaml",
            "is a sweep file",
        ),
        ("sweep s.yaml --set out=3", "--set is for the options of a run"),
        ("train --config missing.yaml", "Cannot read missing.yaml"),
    ],
)
def test_bad_input_gets_one_line_before_any_compiling(
    command, message, tmp_path, capsys, monkeypatch
):
    monkeypatch.delattr(program, "compile_program")
    old = tmp_path / "old" / "metrics.jsonl"
    old.parent.mkdir()
    old.write_text("precious")
    assert main(command.split()) == 2
    output, errors = capsys.readouterr()
    assert (output, errors.count("\n")) == ("", 1)
    assert message in errors
    assert set(tmp_path.rglob("*")) == {old.parent, old}
    assert old.read_text() == "precious"


def test_help_loads_no_jax():
    command = [sys.executable, "-X", "importtime", "-m", "rljax", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "rljax train" in done.stdout
    assert " jax\n" not in done.stderr


def test_an_agents_help_lists_its_options(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(split("train ddpg --help"))
    assert "--critic-learning-rate" in capsys.readouterr().out
