# Saved by release 1.1.0. Every later release must open these files as they are.
title: A committee, its best rate, and data
model: committee
parameters: {K: 2, M: 2, R_0: [0.5, 0.3], sigma_B2: 0.1, sigma_J2: sigma_B2/2}
x:
  t: [1, 2, 4]
curves:
  - {eta: optimal, label: best rate}
  - {eta: 1, brothers: 2, dt: 1, weights: [0.25, 0.75], label: '=two, "weighed"'}
  - {eta: 0.5, schedule: [[0, 1], [4, 0.5]]}
define: {excess: eps_g - sigma_B2/2, rate: eta/t}
panels: [eps_g, excess]
axes:
  excess: {log: true, symbol: excess error}
figure: {width: column, font_size: 8, data_label: ours}
data: mine.csv
simulation: {N: 40, runs: 4, seed: 3, at: [{t: 2}]}
