# Darby & Sederberg's (2022) regression of response times on all trials.
model: regression
priors: published
data:
  path: ../results/car/trials.parquet
options:
  formula: log1p(rt) ~ new + recombined
  family: linear
parameters:
  Intercept: {variance: "inv_gamma(1, 1)"}
  new: {variance: "inv_gamma(1, 1)"}
  recombined: {variance: "inv_gamma(1, 1)"}
output: ../results/car/rt_all
