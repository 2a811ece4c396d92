# What a report calls each setting, value and column. tests/config/test_words.py keeps it complete.

settings:
  inputs.chart: hourly values
  inputs.masks: indicators of measurement
  inputs.demographics: static features
  inputs.codes: diagnosis codes
  inputs.channels: hourly variables
  inputs.drop: inputs left out
  inputs.first_hours: hours read from the window's start
  inputs.last_hours: hours read before the window's end

  model.kind: model
  model.options: options
  model.static: static encoder
  model.temporal: temporal encoder
  model.continuous: encoder of continuous variables
  model.discrete: encoder of discrete variables
  model.fusion: fusion
  model.width: width
  model.heads: attention heads
  model.layers: encoder layers
  model.feed_forward: feed-forward units
  model.head_width: hidden units of the output layer
  model.dropout: dropout
  model.per_channel: separate encoder for each variable
  model.hours_per_token: hours averaged into each step
  model.ramps: linear pieces for each number
  model.units: recurrent units
  model.filters: filters of each size
  model.kernels: kernel sizes
  model.filter_dropout: dropout of filters
  model.code_width: width of code embeddings
  model.code_embeddings: pretrained code embeddings
  model.summary: summaries
  model.penalty: penalty
  model.c: inverse penalty strength
  model.smoothing: variance smoothing
  model.trees: trees
  model.leaves: leaves per tree
  model.min_leaf: minimum stays per leaf
  model.shrinkage: shrinkage
  model.feature_share: share of features sampled
  model.random_splits: random split points

  train.lr: learning rate
  train.batch_size: batch size
  train.max_epochs: maximum epochs
  train.patience: early-stopping patience
  train.optimizer: optimiser
  train.weight_decay: weight decay
  train.schedule: learning-rate schedule
  train.warmup_epochs: warm-up epochs
  train.grad_clip: maximum gradient norm
  train.loss: loss
  train.focal_gamma: focal-loss exponent
  train.fraction: share of patients trained on
  train.class_weight: weight of positive stays
  train.undersample: negative stays per positive stay
  train.threshold: threshold rule
  train.precision: numerical precision
  train.cuda_graphs: CUDA graphs

# A value is its words, or a pair of its words and what the methods say that it does.
values:
  model.kind:
    smtaformer:
      - SMTAFormer
      - encodes the static features and each hourly variable separately, and then fuses the encodings
    tandem:
      - Tandem
      - encodes each number piecewise linearly between training quantiles, and averages the log-odds of a
        network on each stay's summaries and, given hourly variables, one on their sequence
    lstm: [LSTM, is a long short-term memory network]
    bilstm: [bidirectional LSTM, reads the hours in both directions before a second long short-term memory layer]
    cnn: [CNN, is a convolutional network]
    cnn_lstm: [CNN+LSTM, passes convolutions over time to a long short-term memory network]
    lstm_cnn: [LSTM+CNN, passes the outputs of a long short-term memory network to convolutions over time]
    logistic: logistic regression
    naive_bayes: naive Bayes
    random_forest: random forest
    svm: [linear SVM, is a support vector machine with Platt scaling]
    lightgbm: [LightGBM, fits gradient-boosted trees]
    catboost: [CatBoost, fits gradient-boosted symmetric trees]
  model.static:
    dnn: dense layer
    mcn: [MCN, joins parallel convolutions over the static features]
    mcnl: [MCNL, adds parallel convolutions over the static features with learned weights]
  model.temporal: &encoders
    lstm: [LSTM, is a long short-term memory network]
    gru: [GRU, is a network of gated recurrent units]
    cnn: [CNN, is a convolutional network]
    lstm_sa: [LSTM+SA, applies self-attention to the outputs of a long short-term memory network]
    transformer: Transformer
  model.continuous: *encoders
  model.discrete: *encoders
  model.fusion:
    concat: concatenation
    saf: [SAF, lets the static encoding attend to itself and to those of the hourly variables]
    cgrn: [CGRN, passes each variable's encoding through a gated residual network with the static encoding as context]
    cgrn_sa: [CGRN+SA, applies self-attention to encodings that were gated with the static encoding as context]
    dsaf: [DSAF, applies self-attention among the hourly variables before the static encoding attends to them]
  model.summary:
    basic:
      - linear fits
      - are the intercept and slope over time of each continuous variable, and the share of hours at each
        level of a discrete one
    rich:
      - quadratic fits
      - are the intercept, slope, quadratic term and standard deviation over time of each continuous variable,
        and the share of hours at each level of a discrete one
    windows:
      - window statistics
      - are each variable's mean, standard deviation, minimum and maximum over all the hours, each half and the
        last quarter, and its last value in each half
    trends: [trend statistics, describe each variable's level and its course over the hours]
    course:
      - course statistics
      - are each variable's first, last and extreme values, means that favour late hours, spread and changes
        between readings, with the number of readings and the hours since the last where indicators of
        measurement were read
    measured:
      - statistics of measured values
      - are each variable's first, last and extreme values, means that favour late hours, spread and changes
        between readings, left unknown where it had too few readings, with the number of readings and the
        hours since the last where indicators of measurement were read
  model.penalty: {l1: L1, l2: L2}
  train.optimizer: {adam: Adam, adamw: AdamW}
  train.schedule: {constant: constant, cosine: cosine decay}
  train.loss: {cross_entropy: binary cross-entropy, focal: focal loss}
  train.class_weight: {balanced: balanced}
  train.threshold: {macro_f1: macro-averaged F1 score, f1: F1 score, youden: Youden index}
  train.precision: {auto: automatic, fp32: 32-bit}

# Channels, static features, scores, subgroups and their sets. One that is absent reads well as it
# is. A short name that a user's own column might give another meaning is only respelt, below.
columns:
  rra: vital signs with glucose and coma scale
  lin2019: the variables of Lin et al.
  labs: laboratory results
  history: the stay's history
  diastolic_bp: diastolic blood pressure
  mean_bp: mean arterial pressure
  systolic_bp: systolic blood pressure
  gcs_eye: GCS eye opening
  gcs_motor: GCS motor response
  gcs_verbal: GCS verbal response
  bun: blood urea nitrogen
  ck_mb: CK-MB
  crp: C-reactive protein
  ldh: lactate dehydrogenase
  rbc: red cell count
  wbc: white cell count
  troponin_i: troponin I
  troponin_t: troponin T
  urine: urine output
  ventilated: mechanical ventilation
  icu_hours: hours in the ICU
  hospital_hours: hours in hospital
  earlier_icu_stays_this_admission: earlier ICU stays in this admission
  unit_type: type of ICU
  night_discharge: discharge at night
  weekend_discharge: discharge at a weekend
  charlson: Charlson index
  dbsource: charting system
  anchor_year_group: anchor period

# How these are spelt wherever they are a word of a name, a user's own included.
spellings: >
  AIDS ALP ALT APACHE AST AUC Bayes BMI BP CareVue CatBoost CGRN CK CNN CO2 DNN DSAF FiO2 GCS GRU HbA1c HCO3 HR ICU II III
  INR IV L1 L2 LightGBM LSTM MCH MCHC MCN MCNL MCV MetaVision MLP NEWS2 PaCO2 PaO2 pH PT PTT RDW SA SAF SaO2 SAPS
  SMTAFormer SOFA SpO2 SVM SWIFT XGBoost
