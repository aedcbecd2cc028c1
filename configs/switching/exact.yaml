# replication.yaml with the exact activations (Eq. 7 of the supplement), which are the default.
model: task_switching
priors: published
data:
  path: ../results/switching/trials.parquet
options:
  contaminant: 0.05
  deadline: none
sampler:
  stop_early: true
output: ../results/switching/exact
