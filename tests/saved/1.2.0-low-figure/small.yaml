model: time-domain
parameters: {sigma_B2: 0.2, eta: 1}
x: {t: [1, 2, 4]}
figure: {height: 1.3in, width: 3in, title: false, conditions: false}
