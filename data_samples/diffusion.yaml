# Simulated left/right decisions under two instructions. make.sh draws the trials from the `simulate` block.
model: diffusion
data:
  path: diffusion.csv
options:
  deadline: 3
parameters:
  v: {formula: stimulus}
  a: {formula: emphasis}
simulate:
  blocks: 2
  factors: {emphasis: [accuracy, speed]}
  effects: {a: {"emphasis[T.speed]": -0.4}}
  spread: {"a:emphasis[T.speed]": 0.1}
  groups:
    young:
      people: 8
    older:
      people: 8
      shift: {a: 0.2, t0: 0.25}
output: ../results/diffusion
