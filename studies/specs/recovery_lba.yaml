# The LBA, on 20 people with 400 trials each.
model: lba
data: {path: none.csv}
simulate:
  groups: {all: 20}
  blocks: 4
