# A whole study in seconds.
name: nano
model: {width: 8, heads: 2, layers: 1}
train: {max_epochs: 4}
folds: 3
variants: {concat: {model.fusion: concat}, dsaf: {model.fusion: dsaf}}
search: {train.lr: {loguniform: [1e-4, 3e-2]}}
trials: 4
asha: {grace_epochs: 1, reduction_factor: 2}
refit: true
demo: {stays: 300}
