# replication.yaml on older players with up to 1,000 games, beside younger ones with 60 (Figs. S5 and S8).
model: task_switching
priors: published
data:
  path: ../results/switching/long_trials.parquet
options:
  activation: previous_run
  contaminant: 0.05
  deadline: none
sampler:
  stop_early: true
output: ../results/switching/long_practice
