# The model that Steyvers et al. (2019) fitted: activations remember only the previous run (their Eq. 8).
model: task_switching
priors: published
data:
  path: ../results/switching/trials.parquet
options:
  activation: previous_run
  contaminant: 0.05
  deadline: none
sampler:
  stop_early: true
output: ../results/switching/replication
