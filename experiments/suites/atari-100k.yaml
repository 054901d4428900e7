# The 26 games of Kaiser et al. (2020), for 100,000 steps each.
name: atari-100k
agent: rainbow
preset: atari-100k
num_seeds: 5
sweep:
  grid:
    env: [
      Alien-v5, Amidar-v5, Assault-v5, Asterix-v5, BankHeist-v5, BattleZone-v5, Boxing-v5,
      Breakout-v5, ChopperCommand-v5, CrazyClimber-v5, DemonAttack-v5, Freeway-v5,
      Frostbite-v5, Gopher-v5, Hero-v5, Jamesbond-v5, Kangaroo-v5, Krull-v5, KungFuMaster-v5,
      MsPacman-v5, Pong-v5, PrivateEye-v5, Qbert-v5, RoadRunner-v5, Seaquest-v5, UpNDown-v5
    ]
