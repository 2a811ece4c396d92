# The static features of `--static history`. docs/history-and-scores.md says what each one means.

# In the order of a dataset's columns. A text takes the first category that lists a part of it,
# whatever the letter case; a feature without categories is a number.
features:
  icu_hours: {}
  hospital_hours: {}
  earlier_icu_stays_this_admission: {}
  earlier_icu_stays: {}
  earlier_admissions: {}
  admission_source:
    emergency department: [emergency, chest pain center]
    other hospital: [other hospital, transfer from hosp]
    same hospital:
      [floor, icu, step-down, operating room, recovery room, pacu, procedure site, observation,
       internal transfer, within this fac, ambulatory surgery]
    direct: [direct admit, referral, skilled nur, other healt]
  admission_type: {elective: [], unplanned: []}
  unit_type:
    neurological: [neuro]
    cardiac: [cardiac, coronary, ccu, csru, csicu, cticu, cvicu]
    medical-surgical: [med-surg, med/surg, medical/surgical]
    surgical: [sicu, surg, trauma, pacu]
    medical: [micu, medic]
  surgical_service: {}
  night_discharge: {}
  weekend_discharge: {}

# Parts of the names of MIMIC's services.
surgical_services: [SURG, ORTHO, TRAUM, ENT]

# Charlson's conditions and weights, coded as by Quan et al. 2005. In the index, a condition does
# not count beside the graver one under `unless`.
comorbidities:
  myocardial_infarction: {weight: 1, icd9: 410 412, icd10: I21 I22 I252}
  heart_failure:
    weight: 1
    icd9: 39891 40201 40211 40291 40401 40403 40411 40413 40491 40493 4254-4259 428
    icd10: I099 I110 I130 I132 I255 I420 I425-I429 I43 I50 P290
  peripheral_vascular_disease:
    weight: 1
    icd9: 0930 4373 440 441 4431-4439 4471 5571 5579 V434
    icd10: I70 I71 I731 I738 I739 I771 I790 I792 K551 K558 K559 Z958 Z959
  cerebrovascular_disease: {weight: 1, icd9: 36234 430-438, icd10: G45 G46 H340 I60-I69}
  dementia: {weight: 1, icd9: 290 2941 3312, icd10: F00-F03 F051 G30 G311}
  chronic_pulmonary_disease:
    weight: 1
    icd9: 4168 4169 490-505 5064 5081 5088
    icd10: I278 I279 J40-J47 J60-J67 J684 J701 J703
  rheumatic_disease:
    weight: 1
    icd9: 4465 7100-7104 7140-7142 7148 725
    icd10: M05 M06 M315 M32-M34 M351 M353 M360
  peptic_ulcer: {weight: 1, icd9: 531-534, icd10: K25-K28}
  mild_liver_disease:
    weight: 1
    unless: severe_liver_disease
    icd9: 07022 07023 07032 07033 07044 07054 0706 0709 570 571 5733 5734 5738 5739 V427
    icd10: B18 K700-K703 K709 K713-K715 K717 K73 K74 K760 K762-K764 K768 K769 Z944
  uncomplicated_diabetes:
    weight: 1
    unless: complicated_diabetes
    icd9: 2500-2503 2508 2509
    icd10: E100 E101 E106 E108-E111 E116 E118-E121 E126 E128-E131 E136 E138-E141 E146 E148 E149
  complicated_diabetes:
    weight: 2
    icd9: 2504-2507
    icd10: E102-E105 E107 E112-E115 E117 E122-E125 E127 E132-E135 E137 E142-E145 E147
  hemiplegia_or_paraplegia:
    weight: 2
    icd9: 3341 342 343 3440-3446 3449
    icd10: G041 G114 G801 G802 G81 G82 G830-G834 G839
  renal_disease:
    weight: 2
    icd9: 40301 40311 40391 40402 40403 40412 40413 40492 40493 582 5830-5837 585 586 5880 V420
      V451 V56
    icd10: I120 I131 N032-N037 N052-N057 N18 N19 N250 Z490-Z492 Z940 Z992
  cancer:
    weight: 2
    unless: metastatic_cancer
    icd9: 140-172 174-1958 200-208 2386
    icd10: C00-C26 C30-C34 C37-C41 C43 C45-C58 C60-C76 C81-C85 C88 C90-C97
  severe_liver_disease:
    weight: 3
    icd9: 4560-4562 5722-5728
    icd10: I850 I859 I864 I982 K704 K711 K721 K729 K765-K767
  metastatic_cancer: {weight: 6, icd9: 196-199, icd10: C77-C80}
  aids: {weight: 6, icd9: 042-044, icd10: B20-B22 B24}
