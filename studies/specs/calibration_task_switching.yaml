# A true generative model of realistic people, whose RTs stay under the 5 s at which the model caps them.
model: task_switching
data: {path: unused.csv, rt_min: 0}
parameters:
  theta_c: {prior: "log_normal(1.5, 0.25)"}
  theta_o: {prior: "half_normal(0.3)"}
  gamma_v: {prior: "uniform(1, 1.8)"}
  tau_u: {prior: "uniform(0, 0.6)"}
  gamma_u: {prior: "uniform(0, 0.6)"}
  tau_g: {prior: "normal(0, 0.4)"}
  gamma_g: {prior: "normal(0.4, 0.4)"}
  tau_h: {prior: "normal(0.8, 0.5)"}
  gamma_h: {prior: "normal(1.3, 0.5)"}
  delta_v: {prior: "normal(-1.5, 0.7)"}
  delta_u: {prior: "normal(-1.5, 0.7)"}
  delta_g: {prior: "normal(-1.5, 0.7)"}
  delta_h: {prior: "normal(-1.5, 0.7)"}
  alpha: {prior: "log_normal(0.95, 0.2)"}
  sigma: {prior: "uniform(0.7, 1.3)"}
  t0: {prior: "uniform(0.2, 0.5)"}
simulate: {games: 10, groups: {all: 1}}
sampler: {stop_early: true}
