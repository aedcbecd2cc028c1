model: task_switching
data: {path: switching_one_person.parquet}
