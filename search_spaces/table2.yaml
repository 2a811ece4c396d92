# SMTAFormer's Table 2: the baselines, which see static and temporal features as one input.
name: table2
train: {lr: 1e-3, batch_size: 32, max_epochs: 150, patience: 10}
folds: 5
variants:
  logistic:
    display_name: logistic regression
    model.kind: logistic
    published: {accuracy: 0.690, macro_precision: 0.533, macro_recall: 0.573, auc: 0.603}
  lstm:
    display_name: LSTM
    model.kind: lstm
    published: {accuracy: 0.743, macro_precision: 0.563, macro_recall: 0.617, auc: 0.638}
  cnn_lstm:
    display_name: CNN+LSTM
    model.kind: cnn_lstm
    published: {accuracy: 0.767, macro_precision: 0.575, macro_recall: 0.614, auc: 0.650}
demo: {stays: 1500, train.max_epochs: 15}
