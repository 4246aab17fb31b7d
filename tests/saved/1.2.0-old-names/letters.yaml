model: time-domain
parameters: {eta: 0.5, t: 1, sigma_B2: 0.2}
x: {t_end: [2, 3]}
curves: {K: [2, inf]}
define: {product: Q*r*L, has_diverged: eps_g > 10}
panels: [product, has_diverged]
simulation: {N: 20, runs: 4}
