# Beyond the paper: a switch may change the threshold and the non-decision time, and one task may be easier.
model: task_switching
data:
  path: ../results/switching/trials.parquet
options:
  deadline: none
parameters:
  alpha: {formula: switch}
  t0: {formula: switch}
  theta_c: {formula: task}
sampler:
  stop_early: true
output: ../results/switching/switch
