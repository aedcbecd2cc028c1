# replication.yaml on the paper's own sampler: 30 chains of 500 iterations, 10 draws kept from each.
# Which 10 is our choice. Expect it not to converge.
model: task_switching
priors: published
data:
  path: ../results/switching/trials.parquet
options:
  activation: previous_run
  contaminant: 0.05
  deadline: none
sampler:
  moves: classic
  chains: 30
  iterations: 500
  max_iterations: 500
  burn_in: 400
  thin: 10
output: ../results/switching/protocol
