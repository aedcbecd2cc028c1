# replication.yaml without unlearning: a prediction that fails changes nothing.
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
  kappa: {fixed: 0}
  gamma: {variance: "inv_gamma(1, 1)"}
  tau: {variance: "inv_gamma(1, 1)"}
  nu: {variance: "inv_gamma(1, 1)"}
  a: {variance: "inv_gamma(1, 1)"}
  w: {variance: "inv_gamma(1, 1)"}
output: ../results/car/kappa_0
