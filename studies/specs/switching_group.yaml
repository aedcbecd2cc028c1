# One pooled group of players, as varied as the samples'.
model: task_switching
data: {path: unused.csv}
simulate:
  games: 60
  groups: {all: 20}
