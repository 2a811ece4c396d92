# SMTAFormer's Table 5: the number of encoder layers.
name: table5
model: {temporal: transformer, fusion: dsaf, width: 32, heads: 4}
train: {lr: 1e-3, batch_size: 32, max_epochs: 150, patience: 10}
folds: 5
reference: two_layers # each other variant is compared with this one
variants:
  one_layer:
    display_name: one layer
    model.layers: 1
    published: {accuracy: 0.836, macro_precision: 0.598, macro_recall: 0.619, auc: 0.717}
  two_layers:
    display_name: two layers
    model.layers: 2
    published: {accuracy: 0.866, macro_precision: 0.632, macro_recall: 0.619, auc: 0.702}
  three_layers:
    display_name: three layers
    model.layers: 3
    published: {accuracy: 0.849, macro_precision: 0.600, macro_recall: 0.619, auc: 0.715}
demo: {stays: 800, train.max_epochs: 6}
