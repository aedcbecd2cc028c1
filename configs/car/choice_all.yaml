# Darby & Sederberg's (2022) regression of `old` responses on all trials.
model: regression
priors: published
data:
  path: ../results/car/trials.parquet
options:
  formula: old ~ d_recombined + d_new
  family: logistic
parameters:
  Intercept: {variance: "inv_gamma(1, 1)"}
  d_recombined: {variance: "inv_gamma(1, 1)"}
  d_new: {variance: "inv_gamma(1, 1)"}
output: ../results/car/choice_all
