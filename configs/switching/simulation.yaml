# Simulated trials of the Ebb and Flow study's shape. The values are plausible ones, not the paper's.
model: task_switching
data:
  path: ../results/switching/trials.parquet
options:
  contaminant: 0.05 # the published rate
simulate:
  games: 60
  groups:
    21-30: {people: 167}
    31-40: {people: 167, shift: {theta_c: -0.04, alpha: 0.04, tau_g: -0.08, gamma_g: -0.08, t0: 0.04}}
    41-50: {people: 167, shift: {theta_c: -0.08, alpha: 0.08, tau_g: -0.16, gamma_g: -0.16, t0: 0.08}}
    51-60: {people: 167, shift: {theta_c: -0.12, alpha: 0.12, tau_g: -0.24, gamma_g: -0.24, t0: 0.12}}
    61-70: {people: 167, shift: {theta_c: -0.16, alpha: 0.16, tau_g: -0.32, gamma_g: -0.32, t0: 0.16}}
    71-80: {people: 167, shift: {theta_c: -0.20, alpha: 0.20, tau_g: -0.40, gamma_g: -0.40, t0: 0.20}}
