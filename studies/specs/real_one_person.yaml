# As the reference posterior was fitted.
model: task_switching
priors: published
data: {path: switching_one_person.parquet}
options: {contaminant: 0.05}
