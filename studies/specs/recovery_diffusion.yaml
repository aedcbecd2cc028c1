# The full diffusion model, on 20 people with 400 trials each.
model: diffusion
data: {path: none.csv}
parameters:
  v: {formula: stimulus}
  sv: {formula: 1}
  sw: {formula: 1}
  st0: {formula: 1}
simulate:
  groups: {all: 20}
  blocks: 4
