# Small systems scatter more, so they get more runs.
title: Finite size
model: time-domain
parameters: {t: 4, sigma_B2: 0.5, sigma_J2: 0.5}
x:
  N: {from: 10, to: 1e6, log: true}
curves:
  eta: [0.6, 1.0, 1.2]
panels: [eps_g]
simulation:
  at:
    - {N: [1e4, 1e5, 1e6], runs: 32}
    - {N: [300, 1000], runs: 1024}
    - {N: [10, 15, 30, 100], runs: 16384}
