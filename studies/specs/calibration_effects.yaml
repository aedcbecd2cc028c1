# A covariate, a within effect on two links, their interaction, and every correlation, under the default priors.
model: regression
data: {path: unused.csv}
options: {formula: y ~ age * x}
correlations: all
parameters:
  residual_sd: {formula: x}
simulate:
  groups: {all: 8}
  covariates: {age: "uniform(20, 80)"}
  trials: 12
  factors: {x: [0, 1]}
  values: {Intercept: 0.6, residual_sd: 0.1}
sampler: {stop_early: true, chains: 64, burn_in: 150}
