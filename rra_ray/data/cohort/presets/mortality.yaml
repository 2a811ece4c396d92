# Death in hospital, from the first 24 hours of the stays that outlast them.
outcome: mortality
horizon_days: hospital_stay
window: first
window_hours: 24
outlast_window: true
