# One person at a time, from a population two to five times as varied as the samples'.
model: task_switching
data: {path: unused.csv}
simulate:
  groups: {all: 1}
  spread: {theta_c: 0.3, theta_o: 1, gamma_v: 0.25, tau_u: 0.5, gamma_u: 0.5, tau_g: 0.6, gamma_g: 0.6,
           tau_h: 1, gamma_h: 1, delta_v: 1.2, delta_u: 1.2, delta_g: 1.2, delta_h: 1.2, alpha: 0.25, t0: 0.3}
