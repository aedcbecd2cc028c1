# Darby & Sederberg's (2022) regression of `old` responses on recombined pairs.
model: regression
priors: published
data:
  path: ../results/car/trials.parquet
options:
  formula: old ~ strength_level
  family: logistic
  where: recombined == 1
parameters:
  Intercept: {variance: "inv_gamma(1, 1)"}
  strength_level: {variance: "inv_gamma(1, 1)"}
output: ../results/car/choice_recombined
