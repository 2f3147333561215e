data: ../data
sets:
  table: {source: {path: table.csv}}
defaults: none
methods:
  all:
    columns: {encoder: {kind: columns}}
    psi: {views: {kind: columns}}
evaluation: {budgets: [10], draws: 2}
