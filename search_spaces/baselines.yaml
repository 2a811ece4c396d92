# Does SMTAFormer beat simple models? Each variant searches its own settings, with as many trials.
name: baselines
train: {batch_size: 32, max_epochs: 150, patience: 10}
folds: 5
reference: smtaformer # each other variant is compared with this one
variants:
  logistic:
    display_name: logistic regression
    model: {kind: logistic, summary: windows}
    search:
      model.c: {loguniform: [1e-3, 1]}
  naive_bayes:
    display_name: naive Bayes
    model: {kind: naive_bayes, summary: windows}
    search:
      model.smoothing: {loguniform: [1e-3, 10]}
  svm:
    display_name: linear SVM
    model: {kind: svm, summary: windows}
    search:
      model.c: {loguniform: [1e-4, 0.1]}
  random_forest:
    display_name: random forest
    model: {kind: random_forest, summary: windows}
    search:
      model.min_leaf: {choice: [3, 5, 10, 20, 40, 80]}
  lightgbm:
    display_name: LightGBM
    model.kind: lightgbm
    search: &boosting
      model.leaves: {choice: [7, 15, 31]}
      model.shrinkage: {loguniform: [0.01, 0.06]}
  # The only variant that knows how often each channel was measured.
  lightgbm_masks:
    display_name: LightGBM with measurement counts
    model.kind: lightgbm
    inputs.masks: true
    search: *boosting
  lstm: {model.kind: lstm, display_name: LSTM}
  smtaformer: {model.kind: smtaformer, display_name: SMTAFormer}
search:
  train.lr: {loguniform: [3e-4, 3e-3]}
trials: 6 # per variant
asha: {grace_epochs: 4, reduction_factor: 3}
demo: {stays: 800, trials: 2, train.max_epochs: 6, asha.grace_epochs: 2}
