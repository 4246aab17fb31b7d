title: Imitated momentum
model: regression
variables: {momentum: 0}
parameters: {N: 10, eta: 0.1/(1 - Momentum), sigma_B2: 0.2}
x: {t: [1, 2]}
curves: [{label: plain}, {label: "momentum, L", momentum: 0.5, color: r}]
data: mine.csv
