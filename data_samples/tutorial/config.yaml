model: tcm
data:
  path: raw/{participant}_car.csv
  participants: people.csv
  columns: {group: age_group, trial: num_trial, item_a: img_L, item_b: img_R, response: pressed, rt: resp_ms}
  values: {response: {old: [4], new: [1]}}
  rt_unit: ms
options:
  deadline: 2.5
