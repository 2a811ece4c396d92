# The models of Lin et al. 2019, trained as in their code. For their cohort and variables:
#   rra-ray prepare mimic3 PATH --cohort lin2019 --channels lin2019 --out DATASET
# On a dataset without diagnosis codes, add --set variants.lstm_cnn_codes=null.
name: lin2019
inputs: {masks: true}
model: {units: 16, filters: 100, kernels: [2, 3, 4], dropout: 0.3, filter_dropout: 0.5}
train: {lr: 1e-3, batch_size: 8, undersample: 1, max_epochs: 150, patience: 10}
folds: 5
variants:
  logistic_l1: {model: {kind: logistic, penalty: l1, summary: basic}}
  logistic_l2: {model: {kind: logistic, penalty: l2, summary: basic}}
  naive_bayes: {model: {kind: naive_bayes, summary: basic}}
  random_forest: {model: {kind: random_forest, summary: basic}}
  svm: {model: {kind: svm, summary: basic}}
  logistic_l1_rich: {model: {kind: logistic, penalty: l1, summary: rich}}
  logistic_l2_rich: {model: {kind: logistic, penalty: l2, summary: rich}}
  naive_bayes_rich: {model: {kind: naive_bayes, summary: rich}}
  random_forest_rich: {model: {kind: random_forest, summary: rich}}
  svm_rich: {model: {kind: svm, summary: rich}}
  cnn: {model.kind: cnn}
  bilstm: {model.kind: bilstm}
  cnn_lstm: {model.kind: cnn_lstm}
  lstm_cnn_chart_only: {model.kind: lstm_cnn, inputs.demographics: false}
  lstm_cnn: {model.kind: lstm_cnn}
  lstm_cnn_codes:
    # Codes are assigned after hospital discharge, so this model could not run at the bedside.
    model.kind: lstm_cnn
    inputs.codes: true
    # As others cite it, from pretrained code vectors; check it in the paper before quoting it.
    published: {cohort: lin2019, auc: 0.791}
demo: {stays: 1200, train.max_epochs: 10}
