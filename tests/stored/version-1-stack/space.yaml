name: stored-stack
folds: 2
final: stack
trials: 3
asha: {grace_epochs: 1, reduction_factor: 2}
inputs: {channels: [heart_rate, gcs_verbal], last_hours: 12}
model: {width: 4, units: 4, trees: 3, ramps: 2, min_leaf: 10}
train: {lr: 0.02, max_epochs: 3}
variants:
  lstm:
    model.kind: lstm
    search: {train.lr: {choice: [0.03, 0.0001, 0.00001]}}
  tandem: {model.kind: tandem}
  logistic: {model.kind: logistic}
  naive_bayes: {model.kind: naive_bayes}
  random_forest: {model.kind: random_forest}
  svm: {model.kind: svm}
  lightgbm: {model.kind: lightgbm}
method: grid
demo: {stays: 240}
