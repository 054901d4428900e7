# The 57 games of the Arcade Learning Environment, with the budget and starts of DeepMind's DQN Zoo:
# 200 million frames, and no FIRE at reset. The agent is the default preset's.
name: atari-57
agent: dqn
sized_for: accelerator  # so that every machine runs the same agent
num_seeds: 5
total_steps: 50_000_000
env_options: {use_fire_reset: false}
buffer_size: 1_000_000
sweep:
  split_seeds: true  # each has a replay of 7 GB
  grid:
    env: [
      Alien-v5, Amidar-v5, Assault-v5, Asterix-v5, Asteroids-v5, Atlantis-v5, BankHeist-v5,
      BattleZone-v5, BeamRider-v5, Berzerk-v5, Bowling-v5, Boxing-v5, Breakout-v5,
      Centipede-v5, ChopperCommand-v5, CrazyClimber-v5, Defender-v5, DemonAttack-v5,
      DoubleDunk-v5, Enduro-v5, FishingDerby-v5, Freeway-v5, Frostbite-v5, Gopher-v5,
      Gravitar-v5, Hero-v5, IceHockey-v5, Jamesbond-v5, Kangaroo-v5, Krull-v5,
      KungFuMaster-v5, MontezumaRevenge-v5, MsPacman-v5, NameThisGame-v5, Phoenix-v5,
      Pitfall-v5, Pong-v5, PrivateEye-v5, Qbert-v5, Riverraid-v5, RoadRunner-v5, Robotank-v5,
      Seaquest-v5, Skiing-v5, Solaris-v5, SpaceInvaders-v5, StarGunner-v5, Surround-v5,
      Tennis-v5, TimePilot-v5, Tutankham-v5, UpNDown-v5, Venture-v5, VideoPinball-v5,
      WizardOfWor-v5, YarsRevenge-v5, Zaxxon-v5
    ]
