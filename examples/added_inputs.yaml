# What do laboratory results, treatments and a stay's history add to its vital signs?
# The dataset needs them all, as examples/cohorts/icu-returns.yaml gives.
name: added_inputs
model: {kind: logistic, summary: windows}
folds: 5
variants:
  vitals: {display_name: Vitals, inputs: {channels: rra, drop: history}}
  vitals_labs: {display_name: Vitals+labs, inputs: {channels: [rra, labs], drop: history}}
  all_inputs: {display_name: Full}
search:
  model.c: {choice: [1e-4, 1e-3, 1e-2, 1e-1]}
method: grid
