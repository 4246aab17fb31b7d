title: Brothers let a perceptron student beat its teachers
model: ensemble-teachers
parameters: {rule: perceptron, eta: 1, K: 10, R_B: 0.7, q: 0.49, dt: 5, averaging: weights}
x:
  t: {from: 0.1, to: 200, log: true}
curves:
  brothers: [1, 4, 16, 64, inf]
panels: [[eps_g, eps_B]]
axes:
  eps_g: {min: 0}
  t: {symbol: 'time of the first brother'}
simulation:
  N: 250
  at:
    - {t: [0.3, 1, 3, 10, 100]}
