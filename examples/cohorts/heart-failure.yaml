# Adults with heart failure, seen through their last 24 hours in the ICU.
diagnoses:
  icd9: [428]
  icd10: [I50]
min_age: 18
min_stay_hours: 12
window_hours: 24
channels: lin2019
