# cartsfit simulate diffusion.yaml -o results/diffusion.csv && cartsfit fit diffusion.yaml
model: diffusion.py
data:
  path: results/diffusion.csv
simulate:
  groups: {all: 6}
