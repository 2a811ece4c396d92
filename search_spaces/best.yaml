# The recommended search for the best risk model on any dataset: three kinds of model that make
# different errors, stacked. See docs/best-model.md.
name: best
final: stack
inputs: {masks: true}
model: {hours_per_token: 4}
train: {batch_size: 128, max_epochs: 40, patience: 5}
folds: 5
variants:
  tandem:
    model: {kind: tandem, ramps: 4, dropout: 0.2}
  tandem_fine:
    model: {kind: tandem, ramps: 8, dropout: 0.2, hours_per_token: 2}
    inputs.masks: false
  smtaformer_small:
    model: {fusion: concat, layers: 1, width: 16, heads: 2, hours_per_token: 8}
    train.batch_size: 64
    search:
      train.lr: {choice: [1.5e-3, 3e-3]}
  lightgbm:
    model: {kind: lightgbm, random_splits: true, trees: 1200}
    search:
      model.summary: {choice: [trends, windows]}
      model.leaves: {choice: [7, 15, 31]}
      model.shrinkage: {loguniform: [0.007, 0.025]}
      model.feature_share: {loguniform: [0.08, 0.4]}
search:
  model.width: {choice: [32, 64, 128]}
  train.lr: {loguniform: [1.5e-3, 8e-3]}
trials: 8 # per variant
demo: {stays: 800, trials: 2, train.max_epochs: 10}
