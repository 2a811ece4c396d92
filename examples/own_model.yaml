# Classes from own_parts.py, which lies beside this file, compared with a built-in model.
name: own-model
train: {max_epochs: 50}
variants:
  logistic: {model.kind: logistic, search: {}}
  own_network:
    model.kind: own_parts:MeanAndLast
    search:
      model.options.hidden: {choice: [16, 64]}
  own_parts:
    model.static: own_parts:NormedStatic
    model.temporal: own_parts:Recency
    model.fusion: own_parts:StaticGate
    model.options.decay: 0.05
search:
  train.lr: {choice: [1e-3, 3e-3]}
demo: {stays: 800, train.max_epochs: 8}
