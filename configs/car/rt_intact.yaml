# Darby & Sederberg's (2022) regression of response times on intact pairs.
model: regression
priors: published
data:
  path: ../results/car/trials.parquet
options:
  formula: log1p(rt) ~ intact2 + after_recombination
  family: linear
  where: intact == 1
parameters:
  Intercept: {variance: "inv_gamma(1, 1)"}
  intact2: {variance: "inv_gamma(1, 1)"}
  after_recombination: {variance: "inv_gamma(1, 1)"}
output: ../results/car/rt_intact
