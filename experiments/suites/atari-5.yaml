# Five games that predict the median over all 57 (Aitchison et al., 2023), played as in atari-57.
name: atari-5
agent: dqn
sized_for: accelerator  # so that every machine runs the same agent
num_seeds: 5
total_steps: 50_000_000
env_options: {use_fire_reset: false}
sweep:
  split_seeds: true  # each has a replay of 7 GB
  grid:
    env: [
      BattleZone-v5, DoubleDunk-v5, NameThisGame-v5, Phoenix-v5, Qbert-v5
    ]
