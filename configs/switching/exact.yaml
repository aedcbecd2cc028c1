# The task-switching model with the exact activations (Eq. 7 of the supplement), which is the default.
model: task_switching
data:
  path: ../results/switching/trials.parquet
sampler:
  stop_early: true
output: ../results/switching/exact
