# cartsfit simulate learning_diffusion.yaml -o results/learning.csv && cartsfit fit learning_diffusion.yaml
model: learning_diffusion.py
data:
  path: results/learning.csv
options:
  deadline: 4
simulate:
  groups: {all: 12}
