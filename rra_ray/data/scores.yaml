# The clinical scores of `--scores`, which docs/history-and-scores.md describes.
#
# A score is the sum of its parts, and a part has the most points of the criteria that hold. They
# name channels, history features, and pf_ratio, daily_urine and on_oxygen (see scores.py).
# `worst_of` judges each of the window's last hours; without it, each value is the last known.

swift:
  title: SWIFT
  method: the last values in the window
  parts:
    source:
      admission_source != emergency department: 8
    length of stay:
      icu_hours >= 48: 1
      icu_hours > 240: 14
    PaO2/FiO2:
      pf_ratio < 400: 5
      pf_ratio < 150: 10
      pf_ratio < 100: 13
    coma scale:
      gcs_total < 15: 6
      gcs_total < 11: 14
      gcs_total < 8: 24
    PaCO2:
      paco2 > 45: 5

sofa:
  title: SOFA
  method: the worst hourly values in the window's last 24 hours
  worst_of: 24
  parts:
    respiration:
      pf_ratio < 400: 1
      pf_ratio < 300: 2
      pf_ratio < 200 and ventilated == 1: 3
      pf_ratio < 100 and ventilated == 1: 4
    coagulation:
      platelets < 150: 1
      platelets < 100: 2
      platelets < 50: 3
      platelets < 20: 4
    liver:
      bilirubin >= 1.2: 1
      bilirubin >= 2: 2
      bilirubin >= 6: 3
      bilirubin >= 12: 4
    circulation:
      mean_bp < 70: 1
      dobutamine > 0: 2
      dopamine > 0: 2
      dopamine > 5: 3
      epinephrine > 0: 3
      norepinephrine > 0: 3
      dopamine > 15: 4
      epinephrine > 0.1: 4
      norepinephrine > 0.1: 4
    coma scale:
      gcs_total < 15: 1
      gcs_total < 13: 2
      gcs_total < 10: 3
      gcs_total < 6: 4
    kidneys:
      creatinine >= 1.2: 1
      creatinine >= 2: 2
      creatinine >= 3.5: 3
      creatinine >= 5: 4
      daily_urine < 500: 3
      daily_urine < 200: 4

news2:
  title: NEWS2
  method: the last values in the window, with SpO2 scale 1 and a coma scale below 15 as not alert
  # The chart's bands leave no room for the fractions of an hourly mean.
  decimals: {respiratory_rate: 0, oxygen_saturation: 0, systolic_bp: 0, heart_rate: 0, temperature: 1}
  parts:
    respiration:
      respiratory_rate <= 8: 3
      respiratory_rate <= 11: 1
      respiratory_rate >= 21: 2
      respiratory_rate >= 25: 3
    saturation:
      oxygen_saturation <= 91: 3
      oxygen_saturation <= 93: 2
      oxygen_saturation <= 95: 1
    oxygen:
      on_oxygen == 1: 2
    blood pressure:
      systolic_bp <= 90: 3
      systolic_bp <= 100: 2
      systolic_bp <= 110: 1
      systolic_bp >= 220: 3
    pulse:
      heart_rate <= 40: 3
      heart_rate <= 50: 1
      heart_rate >= 91: 1
      heart_rate >= 111: 2
      heart_rate >= 131: 3
    consciousness:
      gcs_total < 15: 3
    temperature:
      temperature <= 35: 3
      temperature <= 36: 1
      temperature >= 38.1: 1
      temperature >= 39.1: 2
