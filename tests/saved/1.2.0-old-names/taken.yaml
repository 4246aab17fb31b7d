model: committee
variables: {optimal: 0.5, Output: 2, chosen_K: 0.1}
parameters: {K: 2, M: 2, eta: optimal*Output/2, sigma_J2: chosen_K, sigma_B2: optimal}
x: {t: [1, 2]}
