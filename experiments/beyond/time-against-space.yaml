# Both sides of the time-domain paper's headline, "twice as effective".
title: Ensembles in time and in space
model: either-domain
parameters: {eta: 1, t: inf, dt: inf, sigma_B2: 0.5, sigma_J2: 0.5}
x:
  K: {from: 1, to: 100, log: true}
curves:
  domain: [time, space]
panels: [eps_g]
axes:
  eps_g: {min: 0}
simulation:
  at:
    - {K: [1, 2, 4, 10, 30, 100], t: 10, dt: 5}
