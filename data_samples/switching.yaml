# Simulated task switching. make.sh draws the trials from the `simulate` block.
model: task_switching
data:
  path: switching.csv
simulate:
  games: 15
  groups:
    young:
      people: 5
    older:
      people: 5
      shift: {theta_c: -0.15, alpha: 0.15, tau_g: -0.3, gamma_g: -0.3, t0: 0.15}
output: ../results/switching
