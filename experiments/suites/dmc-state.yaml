# The ten DeepMind Control tasks on which FlashSAC is published (Kim et al., 2026), from states.
name: dmc-state
agent: flashsac
preset: paper
num_seeds: 5
total_steps: 1_000_000
sweep:
  split_seeds: true
  grid:
    env: [
      CartpoleBalanceSparse-v1, CartpoleSwingupSparse-v1, PendulumSwingup-v1,
      HumanoidStand-v1, HumanoidWalk-v1, HumanoidRun-v1, DogStand-v1, DogWalk-v1, DogTrot-v1,
      DogRun-v1
    ]
