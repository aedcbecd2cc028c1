# Ratcliff & Rouder (1998), with a drift for each of rtdists' five bins and each instruction on its own.
model: diffusion
data:
  path: rr98.csv
  columns: {participant: id, condition: instruction, stimulus: source, bin: strength}
  values:
    bin:
      v_1: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
      v_2: [11, 12, 13]
      v_3: [14, 15, 16]
      v_4: [17, 18, 19]
      v_5: [20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32]
  score_where: not outlier
options:
  responses: [dark, light]
parameters:
  v: {formula: 0 + bin}
