title: A vote against the mean of the weights
model: either-domain
parameters: {rule: perceptron, eta: 1, t: 3, dt: 2, sigma_B2: 0.2}
x:
  K: {from: 1, to: 15}
curves:
  domain: [time, space]
  averaging: [outputs, weights]
panels: [eps_g]
simulation:
  N: 500
  at:
    - {K: [1, 2, 3, 5, 9, 15]}
