# Five poor teachers; one good among four poor; and five of that mixed group's mean quality.
title: One good teacher among poor ones
model: ensemble-teachers
parameters: {t: inf, K: 5, q: independent}
x:
  eta: {from: 0.01, to: 1.5, points: 150}
curves:
  R_B: [0.5, [0.95, 0.5, 0.5, 0.5, 0.5], 0.59]
panels: [eps_g, R_J]
simulation:
  at:
    - {eta: [0.3, 0.7, 1.1], t: 30, R_B: [0.5, [0.95, 0.5, 0.5, 0.5, 0.5]]}
    - {eta: [0.5, 0.9, 1.3], t: 30, R_B: 0.59}
