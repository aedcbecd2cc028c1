# The temporal context model as Darby & Sederberg (2022) published it, on the default sampler.
# One fast guess can move this form far: for new work, leave out `priors`, `parameters`, `contaminant` and
# `t0_max`, and give the task's deadline.
model: tcm
priors: published
data:
  path: ../results/car/trials.parquet
options:
  contaminant: 0
  t0_max: fastest_rt
  deadline: none
parameters:
  rho: {variance: "inv_gamma(1, 1)"}
  lambda: {variance: "inv_gamma(1, 1)"}
  alpha: {variance: "inv_gamma(1, 1)"}
  kappa: {variance: "inv_gamma(1, 1)"}
  gamma: {variance: "inv_gamma(1, 1)"}
  tau: {variance: "inv_gamma(1, 1)"}
  nu: {variance: "inv_gamma(1, 1)"}
  a: {variance: "inv_gamma(1, 1)"}
  w: {variance: "inv_gamma(1, 1)"}
output: ../results/car/replication
