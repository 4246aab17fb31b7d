# Inputs of ±1/√N need the direct engine: the overlap engine is exact only for Gaussian ones.
title: Binary against Gaussian inputs
model: time-domain
parameters: {eta: 1.2, t: 4, sigma_B2: 0.5, sigma_J2: 0.5}
x:
  N: {from: 10, to: 1000, log: true}
curves:
  inputs: [gaussian, binary]
panels: [eps_g]
simulation:
  engine: direct
  at:
    - {N: [300], runs: 512}
    - {N: [100], runs: 2048}
    - {N: [10, 15, 30], runs: 16384}
