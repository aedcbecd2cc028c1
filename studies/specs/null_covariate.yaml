# Age has no effect.
model: regression
data: {path: unused.csv}
options: {formula: y ~ age}
simulate:
  groups: {all: 16}
  covariates: {age: "uniform(20, 80)"}
  trials: 10
  values: {Intercept: 0.6, residual_sd: 0.1}
  spread: {Intercept: 0.08}
sampler: {stop_early: true, chains: 64, burn_in: 100}
