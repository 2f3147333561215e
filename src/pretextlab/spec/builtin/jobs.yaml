# The everyday jobs, with labels drawn at random. Name the folder of the sets with --data: each
# Parquet file in it has the columns `label` and `split`. See docs/how-to/benchmark.md.
name: jobs
defaults: none
evaluation: {sampling: permutation, draws: 3, budgets: [200], metric: balanced_accuracy}
methods:
  all: {fit: {use: fit}}
# The baselines are the recipes that a user of scikit-learn would write.
jobs:
  numbers:
    files: [numbers/*.parquet]
    source: {split: split, task: numbers, mixed: true}
    first_rows: 10000
    evaluation: {budgets: [100], metric: r2}
    methods:
      table: &numbers_from_columns
        ridge: {encoder: &columns {kind: columns}, head: {kind: ridge}}
        svm: {encoder: *columns, head: &svr {kind: svm, C: 3}}
        forest: {encoder: *columns, head: {kind: forest}}
        extra_trees: {encoder: *columns, head: &extra_trees {kind: forest, split: random}}
        boosting: {encoder: *columns, head: {kind: boosting}}
      vectors: *numbers_from_columns
      text:
        ridge: {encoder: &words {kind: tfidf, prefix: null}, head: {kind: ridge}}
        svm: {encoder: *words, head: *svr}
        svd_ridge: {encoder: &svd {kind: svd, of: *words, components: 256}, head: {kind: ridge}}
        svd_svm: {encoder: *svd, head: *svr}
      mixed:
        ridge: {encoder: &both [*words, *columns], head: {kind: ridge}}
        svm: {encoder: *both, head: *svr}
        extra_trees: {encoder: *columns, head: *extra_trees}
  rare:
    files: [rare/*.parquet, ../suite/table/bank.parquet]
    source: &classes {split: split, task: classes, mixed: true}
    first_rows: 10000
    methods: &for_classes
      table: &classes_from_columns
        logistic: {encoder: *columns, head: &logistic {kind: logistic, balanced: true}}
        svm: {encoder: *columns, head: &svc {kind: svm, balanced: true}}
        forest: {encoder: *columns, head: &forest {kind: rebalanced, of: {kind: forest}}}
      vectors: *classes_from_columns
      text:
        logistic: {encoder: *words, head: *logistic}
        svm: {encoder: *words, head: *svc}
        forest: {encoder: *words, head: *forest}
        svd_logistic: {encoder: *svd, head: *logistic}
        svd_svm: {encoder: *svd, head: *svc}
      mixed:
        logistic: {encoder: *both, head: *logistic}
        svm: {encoder: *both, head: *svc}
        forest: {encoder: *both, head: *forest}
        text_logistic: {encoder: *words, head: *logistic}
        svd_logistic: {encoder: *svd, head: *logistic}
        columns_logistic: {encoder: *columns, head: *logistic}
        columns_forest: {encoder: *columns, head: *forest}
  tags:
    files: [tags/*.parquet]
    source: {split: split, task: tags, mixed: true}
    first_rows: 10000
    evaluation: {metric: average_precision}
    methods:
      text:
        ridge_1: {encoder: *words, head: &ridge_1 {kind: ridge, alpha: 1}}
        ridge_100: {encoder: *words, head: &ridge_100 {kind: ridge, alpha: 100}}
        extra_trees: {encoder: *words, head: *extra_trees}
        svd_ridge_1: {encoder: *svd, head: *ridge_1}
        svd_ridge_100: {encoder: *svd, head: *ridge_100}
        svd_extra_trees: {encoder: *svd, head: *extra_trees}
      table: &tags_from_columns
        ridge_1: {encoder: *columns, head: *ridge_1}
        ridge_100: {encoder: *columns, head: *ridge_100}
        extra_trees: {encoder: *columns, head: *extra_trees}
      vectors: *tags_from_columns
      mixed:
        ridge_1: {encoder: *both, head: *ridge_1}
        ridge_100: {encoder: *both, head: *ridge_100}
        extra_trees: {encoder: *both, head: *extra_trees}
  tone: {files: [tone/*.parquet], source: *classes, first_rows: 10000, methods: *for_classes}
  mixed: {files: [mixed/*.parquet], source: *classes, first_rows: 10000, methods: *for_classes}
  novelty:
    files: [novelty/*.parquet, ../suite/text/banking77.parquet]
    source: *classes
    evaluation: {metric: novelty, unknown_classes: 0.25, budgets: [5], per_class: true}
    methods:
      text:
        low_confidence: {encoder: *words, head: {kind: logistic, C: 10}}
        low_score: {encoder: *words, head: *ridge_1}
        svd_low_score: {encoder: *svd, head: *ridge_1}
      table:
        low_confidence: {encoder: *columns, head: {kind: logistic}}
        forest_low_confidence: {encoder: *columns, head: {kind: forest}}
  names:
    files: [names/*.parquet, ../suite/text/banking77.parquet]
    source: *classes
    evaluation: {metric: accuracy, budgets: [0, 1, 5], per_class: true}
    methods:
      text:
        fit: {use: fit, classes: true, model: &minilm sentence-transformers/all-MiniLM-L6-v2}
        frozen: {encoder: &frozen {kind: pretrained, model: *minilm}, head: {kind: logistic, C: 10}}
        nearest_name: {encoder: {kind: class_names, of: *frozen}, head: {kind: nearest_name}}
