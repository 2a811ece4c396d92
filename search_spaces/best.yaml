# The recommended search for the best risk model on any dataset: boosted trees and small networks,
# stacked. The budget ends it, so a faster machine tries more. See docs/best-model.md.
name: best
budget_minutes: 5
final: stack
inputs: {masks: true}
model: {random_splits: true, trees: 800, hours_per_token: 4}
train: {batch_size: 128, max_epochs: 40, patience: 4}
folds: 5
variants: # They take turns in this order.
  lightgbm_measured:
    display_name: LightGBM on measured values
    model: {kind: lightgbm, summary: measured}
    search: &lightgbm
      model.leaves: {choice: [12, 16, 24, 31]}
      model.min_leaf: {choice: [15, 30, 60]}
      model.shrinkage: {loguniform: [0.009, 0.02]}
      model.feature_share: {loguniform: [0.08, 0.35]}
    points_to_evaluate:
      - {model.leaves: 24, model.min_leaf: 60, model.shrinkage: 0.013, model.feature_share: 0.3}
      - {model.leaves: 12, model.min_leaf: 30, model.shrinkage: 0.015, model.feature_share: 0.12}
  catboost:
    display_name: CatBoost
    model: {kind: catboost}
    search:
      model.leaves: {choice: [32, 64]}
      model.shrinkage: {loguniform: [0.015, 0.06]}
      model.feature_share: {loguniform: [0.04, 0.15]}
    points_to_evaluate:
      - {model.leaves: 64, model.shrinkage: 0.055, model.feature_share: 0.12}
      - {model.leaves: 64, model.shrinkage: 0.026, model.feature_share: 0.05}
  lightgbm:
    display_name: LightGBM
    model: {kind: lightgbm, summary: course}
    search: *lightgbm
    points_to_evaluate:
      - {model.leaves: 12, model.min_leaf: 30, model.shrinkage: 0.014, model.feature_share: 0.12}
      - {model.leaves: 31, model.min_leaf: 30, model.shrinkage: 0.016, model.feature_share: 0.25}
  tandem:
    display_name: Tandem
    model: {kind: tandem, ramps: 4, dropout: 0.2}
    search:
      model.width: {choice: [32, 64, 128]}
      train.lr: {loguniform: [1.5e-3, 8e-3]}
    points_to_evaluate:
      - {model.width: 64, train.lr: 3e-3}
  smtaformer_small:
    display_name: small SMTAFormer
    model: {fusion: concat, layers: 1, width: 16, heads: 2, hours_per_token: 8}
    search:
      train.lr: {loguniform: [2e-3, 6e-3]}
    points_to_evaluate:
      - {train.lr: 4e-3}
trials: 40 # per variant
demo: {stays: 800, trials: 2, train.max_epochs: 10, model.trees: 200}
