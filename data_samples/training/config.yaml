model: diffusion
data:
  path: raw/{participant}_{session}.csv
  participants: people.csv
  keep_rows: phase == "main"
  columns: {correct: acc, rt: rt_ms}
  values: {session: {baseline: [pre], trained: [post]}}
  rt_unit: ms
options:
  deadline: 3
parameters:
  v: {formula: age * session}
  a: {formula: 0 + session}
  t0: {formula: age + session}
  w: {fixed: 0.5}
