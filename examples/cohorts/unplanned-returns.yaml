# The paper's patients, but only their first stay, and only unplanned returns within a week.
base: rra
first_stay_only: true
exclude_hospice: true
exclude_elective_returns: true
horizon_days: 7
count_death: false
