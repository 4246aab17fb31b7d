# Every curve sees t_end·N examples, and takes its own best rate at each budget.
# The cooldown also takes its best share of the budget.
title: Annealing or averaging, at equal budget
model: time-domain
variables: {share: 1}
parameters: {eta: optimal, sigma_B2: 0.5}
x:
  t_end: {from: 1, to: 1000, log: true, points: 19}
curves:
  - {label: constant}
  - {K: inf, label: averaged throughout}
  - {K: inf, t: t_end/4, label: last three quarters averaged}
  - {schedule: linear, tau: t_end, label: linear decay}
  - schedule: 1 - sqrt(max(0, 1 - (1 - t/t_end)/share))
    share: {optimal: [0.01, 1]}
    label: tuned cooldown
  - {schedule: optimal, label: optimal schedule}
define: {excess: eps_g - sigma_B2/2, scaled: excess * t_end / (sigma_B2/2)}
panels: [excess, scaled]
axes:
  excess: {log: true, symbol: excess error}
  scaled: {symbol: 'excess error over $\sigma_B^2/2t_\mathrm{end}$'}
simulation:
  N: 500
  at:
    - {t_end: [2, 5, 20, 50, 200]}
