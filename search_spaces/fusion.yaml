# Which way of fusing static and temporal features predicts best?
# Five fusions, each searched over encoder depth and learning rate, trained as in the paper.
name: fusion
model: {width: 32, heads: 4}
train: {batch_size: 32, max_epochs: 150, patience: 10}
folds: 5
reference: dsaf # each other variant is compared with this one
variants:
  concat: {model.fusion: concat, display_name: concatenation}
  saf: {model.fusion: saf, display_name: SAF}
  cgrn: {model.fusion: cgrn, display_name: CGRN}
  cgrn_sa: {model.fusion: cgrn_sa, display_name: CGRN+SA}
  dsaf: {model.fusion: dsaf, display_name: DSAF}
search:
  model.layers: {choice: [1, 2, 3]}
  train.lr: {loguniform: [1e-4, 3e-3]}
trials: 12 # per variant
asha: {grace_epochs: 4, reduction_factor: 3}
refit: true # retrain the winner on all development stays, with Ray Train's DDP
demo: {stays: 800, trials: 3, train.max_epochs: 6, asha.grace_epochs: 2}
