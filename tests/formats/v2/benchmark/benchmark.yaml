format: 1
name: sets
data: ../data
sets:
  table:
    source:
      kind: table
      path: ../data/table.csv
      split: null
      group: null
      latent: null
      test_fraction: 0.25
      task: null
      label_before: null
      keep_case: false
      missing:
      - NA
      - N/A
      - '#N/A'
      - NaN
      - 'null'
      - '?'
      text: null
      labels: null
      key: null
      test: null
      ignore: []
      mixed: false
      types: {}
      layout: null
      sheet: null
      separator: null
      header: null
      skip_lines: null
      encoding: null
      decimal: null
    evaluation:
      metric: balanced_accuracy
      budgets:
      - 10
      per_class: false
      sampling: stratified
      draws: 2
      folds: 5
      target: null
      max_rows: 100000
    methods:
      columns:
        encoder:
          kind: columns
          numbers: standard
          max_categories: 200
          only: null
        head:
          kind: ridge
          balanced: false
          alpha: null
      psi:
        use: psi
        views:
        - kind: columns
          hide: null
          part: second_half
          max_categories: 50
        pairing:
          given: none
          pairs: 1000000
        learner:
          kind: ridge
          alphas: null
          selection: holdout
          out_of_core: null
        head:
          kind: ridge
          balanced: false
          alpha: null
methods: {}
defaults: none
encoders: {}
evaluation:
  budgets:
  - 10
  draws: 2
seeds:
- 0
