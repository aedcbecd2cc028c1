model: tcm
data: {path: car_three_people.csv}
options: {deadline: 2.5}
