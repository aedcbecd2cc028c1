# The plain diffusion model as rtdists fitted it: no contaminant, and each instruction on its own.
model: ../../configs/own_models/diffusion.py
pooling: none
data:
  path: rr98.csv
  columns: {participant: id, condition: instruction, stimulus: strength}
  values:
    stimulus:
      1: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
      2: [11, 12, 13]
      3: [14, 15, 16]
      4: [17, 18, 19]
      5: [20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32]
  score_where: not outlier
options: {contaminant: 0, t0_max: fastest_rt}
