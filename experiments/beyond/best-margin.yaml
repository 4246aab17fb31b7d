# The last curve is the best of all rules (Kinouchi and Caticha, 1992). It needs R > 0 to start.
title: The best margin for a budget
model: time-domain
variables: {kappa: 0}
parameters: {eta: 1, R_0: 0.1, rule: sign(v) * (sign(v)*u < kappa), output: sign}
x:
  t: {from: 1, to: 1e4, log: true, points: 25}
curves:
  - {rule: perceptron, label: perceptron}
  - {kappa: 1}
  - {kappa: {optimal: [0.1, 10000]}, label: best margin}
  - rule: sign(v)*l*sqrt(2*(1-R^2)/pi)/R * exp(-(u*R/l)^2/(2-2*R^2)) / erfc(-sign(v)*u*R/l/sqrt(2-2*R^2))
    label: optimal rule
    color: black
panels: [eps_g, kappa]
axes:
  kappa: {log: true}
  eps_g: {log: true}
simulation:
  N: 500
  at:
    - {t: [3, 10, 30, 100, 300]}
