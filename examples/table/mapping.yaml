# A made-up export: no row belongs to a real patient. Try it with
#   rra-ray prepare table examples/table/mapping.yaml --out example
made_up: true # remove this line in a mapping of real data
labels: derived
follow_up_ends: 2024-06-30

stays:
  file: stays.csv
  stay_id: encounter
  patient_id: mrn
  intime: icu_in
  outtime: icu_out
  birth_date: born
  sex: sex
  death_date: died
  covariates: [sofa]
  subgroups: [ward]

measurements:
  - file: vitals.csv # one column a channel
    stay_id: encounter
    time: charted
    channels:
      heart_rate: pulse
      systolic_bp: systolic
      temperature: temp
  - file: labs.csv # one reading a row, matched to stays by patient and time
    patient_id: mrn
    time: taken
    variable: test
    value: result
    channels:
      glucose: {name: GLU, unit: mmol/L}
      crp: CRP

new_channels:
  crp: {unit: mg/L, normal: 3, low: 0, high: 700}

diagnoses:
  file: diagnoses.csv
  stay_id: encounter
  code: icd10
  version: 10
