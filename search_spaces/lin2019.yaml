# The models of Lin et al. 2019, trained as in their code. For their cohort and variables:
#   rra-ray prepare mimic3 PATH --cohort lin2019 --channels lin2019 --out DATASET
# On a dataset without diagnosis codes, add --set variants.lstm_cnn_codes=null.
name: lin2019
inputs: {masks: true}
model: {units: 16, filters: 100, kernels: [2, 3, 4], dropout: 0.3, filter_dropout: 0.5}
train: {lr: 1e-3, batch_size: 8, undersample: 1, max_epochs: 150, patience: 10}
folds: 5
variants:
  logistic_l1:
    display_name: L1 logistic regression
    model: {kind: logistic, penalty: l1, summary: basic}
  logistic_l2:
    display_name: L2 logistic regression
    model: {kind: logistic, penalty: l2, summary: basic}
  naive_bayes:
    display_name: naive Bayes
    model: {kind: naive_bayes, summary: basic}
  random_forest:
    display_name: random forest
    model: {kind: random_forest, summary: basic}
  svm:
    display_name: linear SVM
    model: {kind: svm, summary: basic}
  logistic_l1_rich:
    display_name: L1 logistic regression (rich)
    model: {kind: logistic, penalty: l1, summary: rich}
  logistic_l2_rich:
    display_name: L2 logistic regression (rich)
    model: {kind: logistic, penalty: l2, summary: rich}
  naive_bayes_rich:
    display_name: naive Bayes (rich)
    model: {kind: naive_bayes, summary: rich}
  random_forest_rich:
    display_name: random forest (rich)
    model: {kind: random_forest, summary: rich}
  svm_rich:
    display_name: linear SVM (rich)
    model: {kind: svm, summary: rich}
  cnn:
    display_name: CNN
    model.kind: cnn
  bilstm:
    display_name: bidirectional LSTM
    model.kind: bilstm
  cnn_lstm:
    display_name: CNN+LSTM
    model.kind: cnn_lstm
  lstm_cnn_chart_only:
    display_name: LSTM+CNN without demographics
    model.kind: lstm_cnn
    inputs.demographics: false
  lstm_cnn:
    display_name: LSTM+CNN
    model.kind: lstm_cnn
  lstm_cnn_codes:
    display_name: LSTM+CNN with diagnoses
    # Codes are assigned after hospital discharge, so this model could not run at the bedside.
    model.kind: lstm_cnn
    inputs.codes: true
    # As others cite it, from pretrained code vectors; check it in the paper before quoting it.
    published: {cohort: lin2019, auc: 0.791}
demo: {stays: 1200, train.max_epochs: 10}
