# The peer of search_spaces/best.yaml: LightGBM alone, with every summary and option that the stack has.
name: lightgbm
model: {kind: lightgbm}
inputs: {masks: true}
folds: 5
method: tpe
search:
  model.summary: {choice: [course, measured, trends, windows]}
  model.random_splits: {choice: [true, false]}
  model.trees: {choice: [300, 600, 1200]}
  model.leaves: {choice: [7, 15, 31]}
  model.min_leaf: {choice: [10, 20, 50]}
  model.shrinkage: {loguniform: [0.007, 0.05]}
  model.feature_share: {loguniform: [0.08, 0.5]}
trials: 60
