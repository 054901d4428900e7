"""Optuna with Stable-Baselines3's DQN: the peer of `search.py`, which runs it."""

import json
import sys
from typing import Any

import optuna
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

SETUP: dict[str, Any] = json.loads(sys.argv[1])
SEARCH = SETUP["sweep"]["search"]
trained_steps = 0


def score(model: DQN) -> float:
    envs = make_vec_env(SETUP["env"], SETUP["eval_episodes"], seed=1_000_000)
    return float(evaluate_policy(model, envs, SETUP["eval_episodes"])[0])


class Pruning(BaseCallback):
    """Judges a trial once, after a quarter of its steps, as rljax does."""

    def __init__(self, trial: optuna.Trial) -> None:
        super().__init__()
        self.trial, self.pruned = trial, False

    def _on_step(self) -> bool:
        if self.num_timesteps == SETUP["total_steps"] // 4:
            self.trial.report(score(self.model), 1)
            self.pruned = self.trial.should_prune()
        return not self.pruned


def train(settings: dict[str, float], seed: int, callback: Pruning | None = None) -> DQN:
    global trained_steps
    model = DQN(
        "MlpPolicy",
        make_vec_env(SETUP["env"], SETUP["num_envs"], seed=seed),
        learning_rate=lambda left: left * settings["learning_rate"],
        gamma=settings["gamma"],
        tau=settings["tau"],
        exploration_final_eps=settings["epsilon_end"],
        exploration_fraction=SETUP["epsilon_steps"] / SETUP["total_steps"],
        buffer_size=SETUP["buffer_size"],
        learning_starts=SETUP["learning_starts"],
        batch_size=SETUP["batch_size"],
        n_steps=SETUP["n_step"],
        train_freq=SETUP["steps_per_update"] // SETUP["num_envs"],
        target_update_interval=SETUP["steps_per_update"],
        policy_kwargs={"net_arch": SETUP["network_options"]["sizes"]},
        seed=seed,
    ).learn(SETUP["total_steps"], callback)
    trained_steps += model.num_timesteps
    return model


def objective(trial: optuna.Trial) -> float:
    settings = {name: trial.suggest_float(name, **x) for name, x in SEARCH["settings"].items()}
    model = train(settings, 0, pruning := Pruning(trial))
    if pruning.pruned:
        raise optuna.TrialPruned
    return score(model)


if __name__ == "__main__":
    torch.set_num_threads(1)
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.PercentilePruner(25, n_startup_trials=4),
    )
    study.optimize(objective, SEARCH["trials"])
    scores = [score(train(study.best_params, seed)) for seed in range(1, 6)]
    print(json.dumps({"steps": trained_steps, "score": sum(scores) / len(scores)}))
