# DrQ-v2's easy and medium DeepMind Control tasks (Yarats et al., 2022), but for the one of Duplo
# bricks, which envpool lacks. The preset has each one's budget. A replay takes up to 21 GB.
name: dmc-pixels
agent: drqv2
preset: paper
num_seeds: 5
env_options: {from_pixels: true}
sweep:
  split_seeds: true
  grid:
    env: [
      BallInCupCatch-v1, CartpoleBalance-v1, CartpoleBalanceSparse-v1, CartpoleSwingup-v1,
      FingerSpin-v1, HopperStand-v1, PendulumSwingup-v1, WalkerStand-v1, WalkerWalk-v1,
      AcrobotSwingup-v1, CartpoleSwingupSparse-v1, CheetahRun-v1, FingerTurnEasy-v1,
      FingerTurnHard-v1, HopperHop-v1, QuadrupedRun-v1, QuadrupedWalk-v1, ReacherEasy-v1,
      ReacherHard-v1, WalkerRun-v1
    ]
