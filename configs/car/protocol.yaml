# replication.yaml on the paper's own sampler and run length. Expect it not to converge.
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
sampler:
  moves: classic
  chains: 100
  iterations: 2500
  max_iterations: 2500
  burn_in: 500
  keep_last: 500
  thin: 1
output: ../results/car/protocol
