# Simulated continuous associative recognition. make.sh draws the trials from the `simulate` block.
model: tcm
data:
  path: car.csv
options:
  deadline: 2.5
simulate:
  blocks: 4
  spread: {lambda: 0.1, gamma: 0.15, nu: 0.1, a: 0.06} # with more, someone is at chance or often too slow
  groups:
    young:
      people: 10
    older:
      people: 10
      shift: {alpha: -0.4, gamma: -0.3, nu: -0.1, a: 0.1, t0: 0.35}
output: ../results/car
