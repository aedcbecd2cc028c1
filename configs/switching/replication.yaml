# The model that Steyvers et al. (2019) fitted: activations remember only the previous run (their Eq. 8).
model: task_switching
data:
  path: ../results/switching/trials.parquet
options:
  activation: previous_run
sampler:
  stop_early: true
output: ../results/switching/replication
