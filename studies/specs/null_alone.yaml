# People who are fitted alone, from whom each replicate draws its groups.
model: regression
pooling: none
data: {path: unused.csv}
options: {formula: y ~ 1}
simulate:
  groups: {all: 400}
  conditions: {pre: {}, post: {spread: {Intercept: 0.04}}}
  trials: 10
  values: {Intercept: 0.6, residual_sd: 0.1}
  spread: {Intercept: 0.08}
sampler: {stop_early: true, chains: 64, burn_in: 100}
