model: time-domain
parameters: {eta: optimal, rule: adatron, schedule: cosine, tau: t_end, sigma_B2: 0.2, sigma_J2: 0.2}
x: {t_end: [5, 1000]}
panels: [eps_g, eta]
simulation: {N: 200, runs: 100, at: {t_end: [5]}}
