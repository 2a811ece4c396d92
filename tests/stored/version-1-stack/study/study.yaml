format_version: 1
settings:
  inputs:
    chart: true
    masks: false
    demographics: true
    codes: false
    channels:
    - heart_rate
    - gcs_verbal
    drop: []
    first_hours: null
    last_hours: 12
  model:
    kind: smtaformer
    options: {}
    static: dnn
    temporal: transformer
    continuous: null
    discrete: null
    fusion: dsaf
    width: 4
    heads: 4
    layers: 2
    feed_forward: null
    head_width: null
    dropout: 0.0
    per_channel: false
    hours_per_token: 1
    ramps: 2
    units: 4
    filters: 100
    kernels:
    - 2
    - 3
    - 4
    filter_dropout: 0.0
    code_width: 32
    code_embeddings: null
    summary: null
    penalty: l2
    c: 1.0
    smoothing: 0.1
    trees: 3
    leaves: 15
    min_leaf: 10
    shrinkage: 0.03
    feature_share: null
    random_splits: false
  train:
    lr: 0.02
    batch_size: 32
    max_epochs: 3
    patience: 10
    weight_decay: 0.0
    class_weight: 1.0
    undersample: null
    threshold: macro_f1
    precision: auto
    cuda_graphs: true
  name: stored-stack
  folds: 2
  outer_folds: null
  seed: 0
  seeds: 1
  variants:
    lstm:
      changes:
        model.kind: lstm
      search:
        train.lr:
          choice:
          - 0.03
          - 0.0001
          - 1.0e-05
          uniform: null
          loguniform: null
      published: null
    tandem:
      changes:
        model.kind: tandem
      search: null
      published: null
    logistic:
      changes:
        model.kind: logistic
      search: null
      published: null
    naive_bayes:
      changes:
        model.kind: naive_bayes
      search: null
      published: null
    random_forest:
      changes:
        model.kind: random_forest
      search: null
      published: null
    svm:
      changes:
        model.kind: svm
      search: null
      published: null
    lightgbm:
      changes:
        model.kind: lightgbm
      search: null
      published: null
  search: {}
  method: grid
  trials: 3
  budget_minutes: null
  asha:
    grace_epochs: 1
    reduction_factor: 2
  final: stack
data:
  path: null
  fingerprint: 74fd9c56c87f63ae8b80fb7fb9717aca16ac9cca2e82d524625b41f8ab9e004b
  label: simulated return or death
  simulated: true
own_files: {}
versions:
  python: 3.11.7
  rra-ray: 0.1.0
  torch: 2.13.0+cpu
  ray: 2.61.0
  numpy: 2.4.6
  pandas: 3.1.2
  pyarrow: 27.0.0
  scikit-learn: 1.9.1
  lightgbm: 4.7.0
