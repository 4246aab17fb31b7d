title: Averaging two committees
model: committee
parameters: {K: 2, M: 2, eta: 1, sigma_B2: 0.1, R_0: 0.2, brothers: 2}
x:
  dt: {from: 0.1, to: 100, log: true}
curves:
  t: [5, 100]
  averaging: [outputs, weights]
define: {excess: eps_g - sigma_B2/2}
panels: [excess]
axes:
  excess: {min: 0, symbol: excess error}
simulation:
  N: 500
  runs: 16
  at:
    - {dt: [0.3, 1, 3, 10, 30, 100]}
