format_version: 1
settings:
  inputs:
    chart: true
    masks: false
    demographics: true
    codes: false
    channels: null
    drop: []
    first_hours: null
    last_hours: null
  model:
    kind: smtaformer
    options: {}
    static: dnn
    temporal: transformer
    continuous: null
    discrete: null
    fusion: dsaf
    width: 32
    heads: 4
    layers: 2
    feed_forward: null
    head_width: null
    dropout: 0.0
    per_channel: false
    units: 16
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
    trees: 300
    leaves: 15
    min_leaf: 20
    shrinkage: 0.03
    feature_share: null
  train:
    lr: 0.02
    batch_size: 32
    max_epochs: 6
    patience: 10
    weight_decay: 0.0
    class_weight: 1.0
    undersample: null
    threshold: macro_f1
    precision: auto
    cuda_graphs: true
  name: stored
  folds: 2
  outer_folds: null
  seed: 0
  seeds: 1
  variants:
    network:
      changes:
        model.width: 4
        model.heads: 1
        model.layers: 1
        model.fusion: concat
      search: null
      published: null
    logistic:
      changes:
        model.kind: logistic
        inputs.channels: glucose
      search: null
      published: null
    lightgbm:
      changes:
        model.kind: lightgbm
        model.trees: 3
        inputs.channels: glucose
      search: null
      published: null
  search: {}
  method: random
  trials: 10
  budget_minutes: null
  asha: null
data:
  path: null
  fingerprint: e6d2a9010738a9eb9e448af409e9de773c1f1f4c1ab1f68bbe5fede9acc56fb8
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
