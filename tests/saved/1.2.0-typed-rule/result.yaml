title: A typed rule with a variable
model: time-domain
variables: {gain: 1}
parameters: {rule: gain*(v - u), output: linear, eta: 0.5, sigma_B2: 0.2}
x: {t: [0.5, 1, 2]}
curves:
  - {label: "plain, $g = 1$"}
  - {label: doubled, gain: 2}
  - {label: too high, gain: 6}
define: {excess: eps_g - sigma_B2/2}
panels: [eps_g, excess]
simulation: {N: 50, runs: 4, at: [{t: [0.5, 1]}]}
