format: 1
name: grid
spec: spec.yaml
set: {}
grid:
  views.part:
  - first_half
  - second_half
seeds: null
