# Darby & Sederberg's (2022) regression of response times on recombined pairs.
model: regression
priors: published
data:
  path: ../results/car/trials.parquet
options:
  formula: log1p(rt) ~ strength_level
  family: linear
  where: recombined == 1
parameters:
  Intercept: {variance: "inv_gamma(1, 1)"}
  strength_level: {variance: "inv_gamma(1, 1)"}
output: ../results/car/rt_recombined
