# The two papers joined: brothers of a student who learns from ensemble teachers.
title: Averaging a student of ensemble teachers over time
model: ensemble-teachers
parameters: {t: inf, dt: 2, K: 10, R_B: 0.7, q: 0.49}
x:
  eta: {from: 0.01, to: 1.9, points: 190}
curves:
  brothers: [1, 4, 16, inf]
panels: [eps_g, R_J]
axes:
  eps_g: {min: 0, max: 0.7}
  R_J: {min: 0.4, max: 1}
simulation:
  at:
    - {eta: [0.3, 0.6, 1.0, 1.4], t: 20}
