# SMTAFormer's Table 4: temporal encoders and fusions. The last variant is SMTAFormer itself.
name: table4
model: {static: dnn, width: 32, heads: 4}
train: {lr: 1e-3, batch_size: 32, max_epochs: 150, patience: 10}
folds: 5
reference: transformer_dsaf # each other variant is compared with this one
variants:
  lstm_concat:
    display_name: LSTM with concatenation
    model: {temporal: lstm, layers: 1, fusion: concat}
    published: {accuracy: 0.799, macro_precision: 0.592, macro_recall: 0.653, auc: 0.682}
  lstm_saf:
    display_name: LSTM with SAF
    model: {temporal: lstm, layers: 1, fusion: saf}
    published: {accuracy: 0.781, macro_precision: 0.582, macro_recall: 0.646, auc: 0.702}
  lstm_cgrn:
    display_name: LSTM with CGRN
    model: {temporal: lstm, layers: 1, fusion: cgrn}
    published: {accuracy: 0.825, macro_precision: 0.597, macro_recall: 0.633, auc: 0.673}
  lstm_cgrn_sa:
    display_name: LSTM with CGRN+SA
    model: {temporal: lstm, layers: 1, fusion: cgrn_sa}
    published: {accuracy: 0.815, macro_precision: 0.600, macro_recall: 0.653, auc: 0.704}
  lstm_sa_saf:
    display_name: LSTM+SA with SAF
    model: {temporal: lstm_sa, layers: 1, fusion: saf}
    published: {accuracy: 0.816, macro_precision: 0.578, macro_recall: 0.608, auc: 0.702}
  transformer_saf:
    display_name: Transformer with SAF
    model: {temporal: transformer, layers: 2, fusion: saf}
    published: {accuracy: 0.837, macro_precision: 0.609, macro_recall: 0.624, auc: 0.691}
  transformer_dsaf:
    display_name: Transformer with DSAF
    model: {temporal: transformer, layers: 2, fusion: dsaf}
    published: {accuracy: 0.866, macro_precision: 0.632, macro_recall: 0.619, auc: 0.702}
demo: {stays: 800, train.max_epochs: 6}
