spec: spec.yaml
grid:
  views.part: [first_half, second_half]
