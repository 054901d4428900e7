"""An edit to a user's own code is noticed wherever it is, and nothing else is taken for one."""

import importlib
import json
import subprocess
import sys
from functools import partial

import gymnasium
import jax
import numpy as np
import optax
import pytest

import rljax
from rljax import UsageError
from rljax.cli import main
from rljax.config.resolving import Config
from rljax.storage.fingerprint import fingerprint
from rljax.storage.identity import Identity, parts_of
from tests.envs.worker_envs import Still
from tests.harness import train
from tests.probes import Counting, Endless

HELPERS = """
SCALE = 2
def scaled(x):
    return SCALE * x
def late(x):
    return x + 11
def unused():
    return 13
"""
IDEA = '''
import argparse, dataclasses, enum, functools, logging, typing
import gymnasium, jax, numpy as np
import helpers

A = np.zeros(2, np.float32)

class Probe(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1, (2,)), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return A, {}

    def step(self, action):
        return *self.move(action), {}

PAY, PRICES, LOG = 3.0, np.array([17.0]), logging.getLogger("idea")
ARGS = argparse.Namespace(bonus=19, total_steps=23)

class Mode(enum.Enum):
    EASY = 29

@dataclasses.dataclass
class Rules:
    costs: list = dataclasses.field(default_factory=lambda: [31])

class Pair(typing.NamedTuple):
    left: int
    right: int = 79

@functools.cache
def cached():
    return 37

jitted = jax.jit(lambda x: x * 41)

class Env(Probe):
    """A docstring."""
    tax, kinds = 43, {"a", "b", "c"}

    @property
    def rate(self):
        return 47

    def move(self, action, tip=53):
        from helpers import late
        LOG.debug(f"{'a':>{tip}} {[x for x in Pair(1)]}",  # a comment
                  (Mode.EASY, Rules(), cached, jitted, late))
        return A, helpers.scaled(PAY) + ARGS.bonus + 0 * PRICES[0], True, False

def make():
    return Env()

def maker(length):
    return lambda: gymnasium.wrappers.TimeLimit(Env(), length)

closure, other = maker(59), lambda: 61
first, second = lambda: Env(67), lambda: Env(71)
gymnasium.register("Idea1-v0", "idea:Env", max_episode_steps=73)

def by_id(size=1):
    return gymnasium.make(f"Idea{size}-v0")
'''


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Writes the two modules with one change, and imports them as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        gymnasium.registry.pop("Idea1-v0", None)
        for name in "idea", "helpers":
            sys.modules.pop(name, None)

    def edit(old="", new=""):
        assert old in HELPERS + IDEA
        forget()
        for name, text in ("idea", IDEA), ("helpers", HELPERS):
            (tmp_path / f"{name}.py").write_text(text.replace(old, new))
        importlib.invalidate_caches()
        return importlib.import_module("idea")

    yield edit
    forget()


def digest(env):
    return Identity.of(parts_of(Config.resolve("dqn", {"env": env}))).digests["env"]


@pytest.mark.parametrize("env", ["idea:make", "Idea1-v0", "idea:by_id", "idea:closure"])
def test_any_edit_that_an_env_can_reach_is_noticed(env, edit):
    edit()
    before = digest(env)
    numbers = "SCALE = 2", "11", "3.0", "17.0", "19", "29", "31", "37", "41", "43", "47", "53", "79"
    own = {"idea:make": (), "idea:closure": ("59",)}.get(env, ("73",))
    for old in *numbers, *own:
        edit(old, f"{old}0" if "." not in old else f"{old}1")
        assert digest(env) != before, old
    harmless = [("13", "14"), ("23", "24"), ("61", "62"), ("A docstring", "More"), ("# a", "\n# b")]
    for old, new in [("", ""), *harmless]:
        edit(old, new)
        assert digest(env) == before, old


def test_lambdas_on_one_line_are_told_apart_and_a_stale_import_is_not_its_file(edit, tmp_path):
    idea = edit()
    first, second = digest(idea.first), digest(idea.second)
    idea = edit("71", "72")
    assert (digest(idea.first), digest(idea.second) == second) == (first, False)
    (tmp_path / "idea.py").write_text(IDEA.replace("67", "68"))
    stale = digest(idea.first)
    assert digest(edit("67", "68").first) != stale


def test_a_digest_is_the_same_everywhere(edit, tmp_path):
    edit()
    code = "import idea, rljax.storage.fingerprint as f; print(f.fingerprint(idea.by_id).digest)"
    code = f"import sys; sys.path.append({str(tmp_path)!r}); {code}"
    there = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    # Stored runs hold such digests, so every Python and every later release must find this one.
    assert (
        there.stdout.strip() == fingerprint(sys.modules["idea"].by_id).digest == "4303a18750bbb4be"
    )


def test_the_arguments_of_a_librarys_objects_count():
    def pairs(make):
        one, again, other = (fingerprint(make(x)).digest for x in (1, 1, 2))
        assert one == again != other

    pairs(lambda x: optax.chain(optax.clip(1), optax.adam(optax.linear_schedule(x, 0, 9))))
    pairs(lambda x: partial(Endless, continuous=np.full(3, x)))
    pairs(lambda x: jax.jit(partial(jax.numpy.add, x)))
    pairs(lambda x: gymnasium.make_vec("Pendulum-v1", 2, g=x))


def test_resume_refuses_other_parts_and_edits_until_they_are_vouched_for(edit, tmp_path, capsys):
    edit()
    run = tmp_path / "run"
    train("dqn", "idea:make", total_steps=40, out=run)
    others = {"env": Counting, "loss": lambda standard: standard, "optimizer": optax.sgd(1)}
    for role, part in (*others.items(), ("env", "CartPole-v1"), ("optimizer", "radam")):
        with pytest.raises(UsageError, match=rf"{role}\b"):
            rljax.resume(run, total_steps=80, **{role: part})
    with pytest.raises(UsageError, match="has loss"):
        rljax.resume(run, loss=others["loss"], same_code=True)
    assert rljax.resume(run, env=edit("# a", "# b").make).summary["steps"] == 40
    edit("SCALE = 2", "SCALE = 3")
    with pytest.warns(RuntimeWarning, match="code of the env has changed"):
        rljax.load(run).evaluate(1)
    assert main(["resume", str(run)]) == 2
    assert "--same-code" in capsys.readouterr().err
    assert main(["resume", str(run), "--same-code"]) == main(["resume", str(run)]) == 0
    assert len(json.loads((run / "identity.json").read_text())["env"]) == 2


def test_a_sweep_and_its_report_know_edited_code_too(edit, tmp_path):
    def sweep(out, **more):
        settings = {"agent": "pqn", "env": "idea:Idea1-v0", "total_steps": 16, "eval_episodes": 1}
        settings |= {"num_envs": 2, "rollout_steps": 4, "num_minibatches": 1, "hidden_sizes": [2]}
        return rljax.sweep(settings, out=tmp_path / out, workers=0, **more)

    edit()
    sweep("before")
    edit("PAY, PRICES, LOG = 3.0", "PAY, PRICES, LOG = 4.0")
    with pytest.raises(UsageError, match="code of the env has changed since trial began"):
        sweep("before")
    sweep("after", seed=1)
    rows = rljax.results(tmp_path)
    assert sorted(row["return"] for row in rows) == [2 * 3 + 19, 2 * 4 + 19]
    assert len({row["env"] for row in rows}) == 2
    assert len({row["env"] for row in rljax.results(tmp_path, same_code=True)}) == 1
    sweep("before", same_code=True)
    assert {row["env"] for row in rljax.results(tmp_path)} == {"idea:Idea1-v0"}


def test_what_an_env_changes_in_itself_is_no_edit(tmp_path):
    class Counted(Endless):
        made = 0

        def __init__(self):
            super().__init__()
            Counted.made += 1

    agents = {"plain": rljax.DQN(), "doubled": rljax.DQN(loss=lambda standard: 2 * standard)}
    study = rljax.compare(agents, [Counted], out=tmp_path, dry_run=True)
    first, second = (json.loads((x / "identity.json").read_text()) for x in study.trials)
    assert first["env"] == second["env"]
    assert Counted.made > 0


class Remote(Still):
    def __init__(self, api_key, url, level):
        assert (api_key, url, level) == ("hunter2", "https://me:swordfish@example.org", "3")
        super().__init__()


def test_no_secret_is_stored_and_a_variable_is_part_of_the_env(tmp_path, monkeypatch, capsys):
    options = ["api_key=hunter2", "url=https://me:swordfish@example.org", "level=${LEVEL}"]
    command = ["train", "tabular-q", "--env", f"{__name__}:Remote", "--out", str(tmp_path)]
    command += ["--total-steps", "8", "--eval-episodes", "0", "--env-options", *options]
    monkeypatch.setattr(sys, "argv", ["rljax", *command])
    monkeypatch.setenv("LEVEL", "3")
    assert main(command) == 0
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"hunter2" not in written
    assert b"swordfish" not in written
    assert rljax.load(tmp_path).config["env_options"]["level"] == "${LEVEL}"
    assert main(["resume", str(tmp_path)]) == 2
    assert "needs the environment variable RLJAX_API_KEY" in capsys.readouterr().err
    given = dict(option.split("=") for option in options)
    assert (
        train("tabular-q", Remote, env_options=given, total_steps=8).evaluate(1, max_steps=2).mean
        == 2
    )
    monkeypatch.setenv("RLJAX_API_KEY", "hunter2")
    monkeypatch.setenv("RLJAX_URL_PASSWORD", "swordfish")
    assert main(["resume", str(tmp_path)]) == 0
    monkeypatch.setenv("LEVEL", "4")
    assert main(["resume", str(tmp_path)]) == 2
    assert (
        "hunter2"
        not in Config.resolve("dqn", {"env": partial(Remote, api_key="hunter2")}).run.label
    )
