# cartsfit fit hebbian.yaml, then: cartsfit compare hebbian.yaml ../../data_samples/car.yaml
model: hebbian.py
data:
  path: ../../data_samples/car.csv
options:
  deadline: 2.5
