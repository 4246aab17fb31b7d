# Both sides of the time-domain paper's headline, "twice as effective".
title: Ensembles in time and in space
model: either-domain
parameters: {eta: 1, t: inf, dt: inf, sigma_B2: 0.2, sigma_J2: sigma_B2}
x:
  K: [1, 2, 3, 4, 5, 6, 8, 10, 14, 20, 30, 50, 100, inf]
curves:
  domain: [time, space]
define: {share: eps_g / eps_g(K=1)}
panels: [eps_g, share]
axes:
  K: {log: true}
  eps_g: {min: 0}
  share: {min: 0, symbol: share of one student's error}
simulation:
  at:
    - {K: [1, 2, 4, 10, 30, 100], t: 10, dt: 5}
