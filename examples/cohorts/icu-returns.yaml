# Adults' unplanned returns to the ICU within one hospital stay, with every kind of input.
# It applies to both eICU and MIMIC-IV, so a model of the one can be scored on the other.
min_age: 18
horizon_days: hospital_stay
count_death: false
exclude_procedure_returns: true
channels: rra,labs,treatments
static: history
scores: swift
