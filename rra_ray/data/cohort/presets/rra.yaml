# The cohort of the SMTAFormer paper: adults with essential hypertension, 24 to 72 hours in the ICU.
diagnoses:
  icd9: [4010, 4011, 4019]
  icd10: [I10]
exclude_diagnoses: # pregnancy
  icd9: [630-679, V22-V24, V27, V28]
  icd10: [O00-O9A, Z33, Z34, Z36, Z37, Z39, Z3A]
min_age: 18
min_stay_hours: 24
max_stay_hours: 72
merge_stays: true
channels: rra
