# From a symmetric start the theory never leaves the plateau, so `repro check` cannot judge this.
title: Escape from a symmetric start
model: committee
parameters: {K: 2, M: 2, eta: 1.5}
x:
  t: {from: 0, to: 120}
curves:
  N: [100, 1000, 1e4, 1e5]
panels: [eps_g]
axes:
  eps_g: {min: 0, max: 0.08}
simulation:
  at:
    - {t: {from: 5, to: 120, points: 24}, N: [100, 1000], runs: 64}
    - {t: {from: 5, to: 120, points: 24}, N: 1e4, runs: 8}
    - {t: {from: 5, to: 120, points: 24}, N: 1e5, runs: 2}
