# The cohort of Lin et al. 2019: every adult stay with a measurement.
min_age: 18
exclude_unmeasured: true
merge_stays: true
clock: hospital_discharge
channels: lin2019
