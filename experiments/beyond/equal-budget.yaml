# Each ensemble sees 20·N examples in all, so students with their own examples share them out.
title: Time against space, on equal data
model: either-domain
parameters: {eta: optimal, sigma_B2: 0.5, sigma_J2: 0.5}
x:
  K: {from: 1, to: 64, log: true}
curves:
  - {domain: time, t: 10, t_end: 20, label: brothers}
  - {domain: space, t_end: 20, label: 'students, shared examples'}
  - {domain: space, examples: own, t_end: 20/K, label: 'students, own examples'}
  - {domain: space, examples: own, t_end: 20, label: 'own examples, $K$ times the data'}
panels: [eps_g, eta]
axes:
  eta: {log: true}
simulation:
  N: 500
  at:
    - {K: [1, 2, 4, 8, 16, 32]}
