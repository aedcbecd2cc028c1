# A true generative model of realistic people: a fixed t0_max, no rt_min, and timeouts censored.
model: tcm
data: {path: unused.csv, rt_min: 0}
options: {deadline: 2.5, t0_max: 1.5}
parameters:
  rho: {mu: "normal(-1, 0.4)", sigma: "half_normal(0.5)"}
  lambda: {mu: "normal(1.2, 0.25)", sigma: "half_normal(0.3)"}
  alpha: {mu: "normal(-0.3, 0.3)", sigma: "half_normal(0.35)"}
  kappa: {mu: "normal(0.2, 0.4)", sigma: "half_normal(0.5)"}
  gamma: {mu: "normal(0.4, 0.3)", sigma: "half_normal(0.35)"}
  tau: {mu: "normal(-2, 0.5)", sigma: "half_normal(0.5)"}
  nu: {mu: "normal(0.7, 0.25)", sigma: "half_normal(0.3)"}
  # The published priors' two forms of spread, at a realistic scale.
  a: {mu: "normal(0.7, 0.2)", sigma: "inv_gamma(6, 1)"}
  w: {mu: "normal(0.1, 0.2)", variance: "inv_gamma(6, 0.2)"}
  t0: {prior: "normal(-0.6, 0.4)"}
simulate: {blocks: 2, groups: {all: 3}}
sampler: {stop_early: true}
