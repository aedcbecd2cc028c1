# Simulated trials of the CAR study's shape. The values are plausible ones, not the paper's.
model: tcm
data:
  path: ../results/car/trials.parquet
options:
  contaminant: 0 # the published model allows for no guesses
  deadline: 2.5
simulate:
  blocks: 4
  groups:
    young:
      people: 80
    older:
      people: 50
      shift: {alpha: -0.4, gamma: -0.3, nu: -0.1, a: 0.1, t0: 0.35}
