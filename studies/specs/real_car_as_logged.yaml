model: tcm
data:
  path: car_as_logged.csv
  columns: {item_a: img_L, item_b: img_R, rt: resp_rt, response: pressed}
  values: {response: {old: [4], new: [1]}}
options: {deadline: 2.5}
