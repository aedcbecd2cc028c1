# One population, as groups of 12 and 40.
model: regression
data: {path: unused.csv}
options: {formula: y ~ 1}
simulate:
  groups: {a: 12, b: 40}
  trials: 10
  values: {Intercept: 0.6, residual_sd: 0.1}
  spread: {Intercept: 0.08}
sampler: {stop_early: true, chains: 64, burn_in: 100}
