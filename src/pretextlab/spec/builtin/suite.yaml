# 14 public sets, which are not shipped: name their folder with --data. See docs/results/suite.md.
name: suite
sets:
  banking77: {source: {path: text/banking77.parquet, text: text, split: split}}
  r8: {source: {path: text/r8.parquet, text: text, split: split}}
  search_snippets: {source: {path: text/search_snippets.parquet, text: text, split: split}}
  stackoverflow: {source: {path: text/stackoverflow.parquet, text: text, split: split}}
  thucnews: {source: {path: text/thucnews.parquet, text: text, split: split}}
  adult:
    source: {path: table/adult.parquet, split: split, task: classes, text: []}
    evaluation: {draws: 10}
  bank:
    source: {path: table/bank.parquet, split: split, task: classes, text: []}
    evaluation: {draws: 10}
  letter:
    source: {path: table/letter.parquet, split: split, task: classes, text: []}
    evaluation: {draws: 10}
  mfeat_pixel:
    source: {path: table/mfeat_pixel.parquet, split: split, task: classes, text: []}
    evaluation: {draws: 10}
  optdigits:
    source: {path: table/optdigits.parquet, split: split, task: classes, text: []}
    evaluation: {draws: 10}
  pendigits:
    source: {path: table/pendigits.parquet, split: split, task: classes, text: []}
    evaluation: {draws: 10}
  spambase:
    source: {path: table/spambase.parquet, split: split, task: classes, text: []}
    evaluation: {draws: 10}
  splice:
    source: {path: table/splice.parquet, split: split, task: classes, text: []}
    evaluation: {draws: 10}
  cifar10: {source: {kind: images, path: image/cifar10.parquet, label: label, size: 32}}
evaluation: {metric: balanced_accuracy, budgets: [5, 20], per_class: true, draws: 5}
# The default baselines for text add word stems. These are scikit-learn's plain TF-IDF.
methods:
  text:
    plain_tfidf: {encoder: &words {kind: tfidf, prefix: null}, head: &ridge {kind: ridge, alpha: 1}}
    plain_svd64: {encoder: {kind: svd, of: *words, components: 64}, head: *ridge}
    plain_svd256: {encoder: {kind: svd, of: *words, components: 256}, head: *ridge}
