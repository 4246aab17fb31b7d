# Saved by release 1.1.0. Every later release must open these files as they are.
title: A ratio that was averaged run by run, and a guide with points
model: time-domain
parameters: {eta: 0.5, sigma_B2: 0.5}
x:
  t_end: [10, 20]
define:
  excess: eps_g - sigma_B2/2
  gain: excess(K=1)/excess
  guide: 0.3*t_end^(-1/3)
panels: [excess, gain, guide]
simulation: {N: 20, runs: 2000}
