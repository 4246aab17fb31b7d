# Without noise the errors fall as t^(-1/2), t^(-1/3) and 1/t (Biehl and Riegler, 1994).
title: Learning curves of three rules
model: time-domain
parameters: {eta: 1}
x:
  t: {from: 0.1, to: 1e4, log: true}
curves:
  rule: [hebb, perceptron, adatron]
panels: [eps_g]
axes:
  eps_g: {log: true}
simulation:
  N: 500
  at:
    - {t: [0.3, 1, 3, 10, 30, 100, 300, 1000]}
