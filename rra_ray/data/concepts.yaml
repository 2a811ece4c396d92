# Every built-in channel: its unit, normal value and plausible range, and the items that chart it in
# each table of MIMIC (CareVue's ids are below 220000, MetaVision's above) and of eICU.
# docs/channels.md explains the keys. A cohort file's `new_channels` are written in the same way.

# Vital signs and the coma scale

diastolic_bp:
  sets: [rra, lin2019]
  <<: {unit: mmHg, normal: 59, low: 0, high: 300, excluding: [0, 300]}
  mimic: {chartevents: [8368, 8440, 8441, 8555, 220051, 220180, 225310, 224643, 227242]}
  eicu:
    nurseCharting: [Invasive BP Diastolic, Non-Invasive BP Diastolic]
    vitalPeriodic: systemicdiastolic
    vitalAperiodic: noninvasivediastolic
glucose:
  sets: [rra, lin2019, labs]
  <<: {unit: mg/dL, normal: 128, low: 10, high: 2000}
  mimic:
    chartevents: [807, 225664, {items: [811, 1529, 3744, 3745, 220621, 226537], repeats: true}]
    labevents: [50809, 50931]
  eicu:
    nurseCharting: {items: Bedside Glucose, repeats: true}
    lab: [glucose, bedside glucose]
heart_rate:
  sets: [rra, lin2019]
  <<: {unit: /min, normal: 86, low: 0, high: 300, excluding: [0, 300]}
  mimic: {chartevents: [211, 220045]}
  eicu: {nurseCharting: [Heart Rate, Pulse], vitalPeriodic: heartrate}
mean_bp:
  sets: [rra, lin2019]
  <<: {unit: mmHg, normal: 77, low: 0, high: 300, excluding: [0, 300]}
  mimic: {chartevents: [52, 443, 456, 6702, 220052, 220181, 225312]}
  eicu:
    nurseCharting: [Invasive BP Mean, Non-Invasive BP Mean, MAP (mmHg), Arterial Line MAP (mmHg)]
    vitalPeriodic: systemicmean
    vitalAperiodic: noninvasivemean
oxygen_saturation:
  sets: [rra, lin2019]
  <<: {unit: "%", normal: 98, low: 0, high: 100, excluding: [0]}
  other_unit: {up_to: 1, per: 0.01}
  mimic: {chartevents: [646, 220277]}
  eicu: {nurseCharting: [O2 Saturation, SpO2], vitalPeriodic: sao2}
respiratory_rate:
  sets: [rra, lin2019]
  <<: {unit: /min, normal: 19, low: 0, high: 70, excluding: [0, 70]}
  # Not the ventilator's set rate (619, 224688) or the spontaneous part (224689).
  mimic: {chartevents: [618, 615, 220210, 224690]}
  eicu: {nurseCharting: Respiratory Rate, vitalPeriodic: respiration}
systolic_bp:
  sets: [rra, lin2019]
  <<: {unit: mmHg, normal: 118, low: 0, high: 400, excluding: [0, 400]}
  mimic: {chartevents: [51, 442, 455, 6701, 220050, 220179, 225309, 224167, 227243]}
  eicu:
    nurseCharting: [Invasive BP Systolic, Non-Invasive BP Systolic]
    vitalPeriodic: systemicsystolic
    vitalAperiodic: noninvasivesystolic
temperature:
  sets: [rra, lin2019]
  <<: {unit: °C, normal: 36.6, low: 26, high: 45}
  other_unit: {above: 78.99, zero: 32, per: 1.8}
  # Not the skin's (224027), which is a word.
  mimic:
    chartevents:
      [676, 678, 223761, 223762, 226329, 227632, 227634, {items: [677, 679], repeats: true}]
  eicu:
    nurseCharting: [Temperature (C), {items: Temperature (F), repeats: true}]
    vitalPeriodic: temperature
gcs_eye:
  sets: [rra, lin2019]
  <<: {normal: 4, low: 1, high: 4, discrete: true}
  mimic:
    chartevents:
      items: [184, 220739]
      values:
        {1 No Response: 1, None: 1, 2 To pain: 2, To Pain: 2, 3 To speech: 3, To Speech: 3,
         4 Spontaneously: 4, Spontaneously: 4}
  eicu:
    nurseCharting:
      - Eyes
      - Eye Opening
      - items: Best Eye Response
        values:
          {1-->(E1) none: 1, 2-->(E2) to pain: 2, 3-->(E3) to speech: 3, 4-->(E4) spontaneous: 4}
gcs_motor:
  sets: [rra, lin2019]
  <<: {normal: 6, low: 1, high: 6, discrete: true}
  mimic:
    chartevents:
      items: [454, 223901]
      values:
        {1 No Response: 1, No response: 1, 2 Abnorm extensn: 2, Abnormal extension: 2,
         3 Abnorm flexion: 3, Abnormal Flexion: 3, 4 Flex-withdraws: 4, Flex-withdraws: 4,
         5 Localizes Pain: 5, Localizes Pain: 5, 6 Obeys Commands: 6, Obeys Commands: 6}
  eicu:
    nurseCharting:
      - Motor
      - Motor Response
      - items: Best Motor Response
        values:
          {1-->(M1) none: 1, Flaccid: 1, 2-->(M2) extension to pain: 2, Abnormal extension: 2,
           3-->(M3) flexion to pain: 3, Abnormal flexion: 3, 4-->(M4) withdraws from pain: 4,
           Withdraws: 4, 5-->(M5) localizes pain: 5, Localizes to noxious stimuli: 5,
           6-->(M6) obeys commands: 6, Obeys simple commands: 6}
gcs_verbal:
  sets: [rra, lin2019]
  <<: {normal: 5, low: 1, high: 5, discrete: true}
  mimic:
    chartevents:
      items: [723, 223900]
      values:
        {1 No Response: 1, 1.0 ET/Trach: 1, No Response: 1, No Response-ETT: 1,
         2 Incomp sounds: 2, Incomprehensible sounds: 2, 3 Inapprop words: 3,
         Inappropriate Words: 3, 4 Confused: 4, Confused: 4, 5 Oriented: 5, Oriented: 5}
  eicu:
    nurseCharting:
      - Verbal
      - Verbal Response
      - items: Best Verbal Response
        values:
          {1-->(V1) none: 1, Trached or intubated: 1, 2-->(V2) incomprehensible speech: 2,
           Incomprehensible sounds: 2, 3-->(V3) inappropriate words: 3, Inappropriate words: 3,
           4-->(V4) confused: 4, Confused: 4, 5-->(V5) oriented: 5, Oriented: 5}
gcs_total:
  sets: [rra, lin2019]
  <<: {normal: 15, low: 3, high: 15, discrete: true}
  mimic: {chartevents: 198}
  eicu: {nurseCharting: [GCS Total, Score (Glasgow Coma Scale)]}

# The further channels of Lin et al. 2019

capillary_refill:
  sets: lin2019
  <<: {normal: 0, low: 0, high: 1, discrete: true}
  mimic:
    chartevents:
      items: [115, 8377, 3348, 223951, 224308]
      values:
        {Normal <3 secs: 0, Normal <3 Seconds: 0, Brisk: 0,
         Abnormal >3 secs: 1, Abnormal >3 Seconds: 1, Delayed: 1}
fio2:
  sets: [lin2019, treatments]
  <<: {unit: fraction, normal: 0.21, low: 0.21, high: 1}
  other_unit: {above: 1, per: 100}
  mimic: {chartevents: [190, 189, 727, 3420, 3422, 223835], labevents: 50816}
  eicu: {lab: FiO2, respiratoryCharting: [FiO2, FIO2 (%), O2 Percentage]}
height:
  sets: lin2019
  <<: {unit: cm, normal: 170, low: 120, high: 230}
  mimic: {chartevents: [226730, 3485, 4188, {items: [920, 1394, 3486, 4187, 226707], scale: 2.54}]}
  eicu: {patient: admissionheight}
weight:
  sets: lin2019
  <<: {unit: kg, normal: 81, low: 20, high: 300}
  mimic: {chartevents: [762, 763, 224639, 226512, {items: 226531, scale: 0.453592}]}
  eicu: {patient: admissionweight}
ph:
  sets: [lin2019, labs]
  <<: {normal: 7.4, low: 6.3, high: 8.4}
  mimic: {chartevents: {items: [780, 1126, 4753, 223830], repeats: true}, labevents: 50820}
  eicu: {lab: pH}

# The laboratory

albumin:
  <<: {sets: labs, unit: g/dL, normal: 4, low: 0.5, high: 10}
  mimic: {labevents: [50862, 53085]}
  eicu: {lab: albumin}
alp:
  <<: {sets: labs, unit: IU/L, normal: 80, low: 1, high: 10000}
  mimic: {labevents: [50863, 53086]}
  eicu: {lab: alkaline phos.}
alt:
  <<: {sets: labs, unit: IU/L, normal: 25, low: 1, high: 50000}
  mimic: {labevents: 50861}
  eicu: {lab: ALT (SGPT)}
anion_gap:
  <<: {sets: labs, unit: mmol/L, normal: 12, low: -10, high: 70}
  mimic: {labevents: 50868}
  eicu: {lab: anion gap}
ast:
  <<: {sets: labs, unit: IU/L, normal: 25, low: 1, high: 50000}
  mimic: {labevents: 50878}
  eicu: {lab: AST (SGOT)}
bands:
  <<: {sets: labs, unit: "%", normal: 0, low: 0, high: 100}
  mimic: {labevents: 51144}
  eicu: {lab: "-bands"}
base_excess:
  <<: {sets: labs, unit: mmol/L, normal: 0, low: -40, high: 40}
  mimic: {labevents: 50802}
  eicu: {lab: [Base Excess, {items: Base Deficit, scale: -1, repeats: true}]}
basophils:
  <<: {sets: labs, unit: "%", normal: 0.5, low: 0, high: 100}
  mimic: {labevents: 51146}
  eicu: {lab: "-basos"}
bicarbonate:
  <<: {sets: labs, unit: mmol/L, normal: 24, low: 2, high: 70}
  mimic: {labevents: 50882}
  eicu: {lab: bicarbonate}
bilirubin:
  <<: {sets: labs, unit: mg/dL, normal: 0.7, low: 0, high: 100}
  mimic: {labevents: [50885, 53089]}
  eicu: {lab: total bilirubin}
bun:
  <<: {sets: labs, unit: mg/dL, normal: 15, low: 0, high: 300}
  mimic: {labevents: 51006}
  eicu: {lab: BUN}
calcium:
  <<: {sets: labs, unit: mg/dL, normal: 9.2, low: 2, high: 25}
  mimic: {labevents: 50893}
  eicu: {lab: calcium}
chloride:
  <<: {sets: labs, unit: mmol/L, normal: 102, low: 50, high: 160}
  mimic: {labevents: 50902}
  eicu: {lab: chloride}
cholesterol:
  <<: {sets: labs, unit: mg/dL, normal: 170, low: 10, high: 1500}
  mimic: {labevents: 50907}
  eicu: {lab: total cholesterol}
ck:
  <<: {sets: labs, unit: IU/L, normal: 100, low: 1, high: 500000}
  mimic: {labevents: 50910}
  eicu: {lab: CPK}
ck_mb:
  <<: {sets: labs, unit: µg/L, normal: 2, low: 0, high: 2000}
  mimic: {labevents: 50911}
  eicu: {lab: CPK-MB}
creatinine:
  <<: {sets: labs, unit: mg/dL, normal: 1, low: 0.05, high: 40}
  mimic: {labevents: 50912}
  eicu: {lab: creatinine}
crp:
  <<: {sets: labs, unit: mg/L, normal: 3, low: 0, high: 700}
  # eICU gives mg/dL, but it multiplied by ten the results that came in mg/L.
  mimic: {labevents: {items: 50889, scale_by_unit: {mg/dL: 10}}}
  eicu: {lab: {items: CRP, scale: 10, scale_by_unit: {mg/L: 0.1}}}
direct_bilirubin:
  <<: {sets: labs, unit: mg/dL, normal: 0.2, low: 0, high: 70}
  mimic: {labevents: 50883}
  eicu: {lab: direct bilirubin}
eosinophils:
  <<: {sets: labs, unit: "%", normal: 2, low: 0, high: 100}
  mimic: {labevents: 51200}
  eicu: {lab: "-eos"}
fibrinogen:
  <<: {sets: labs, unit: mg/dL, normal: 300, low: 10, high: 2000}
  mimic: {labevents: 51214}
  eicu: {lab: fibrinogen}
hematocrit:
  <<: {sets: labs, unit: "%", normal: 40, low: 5, high: 80}
  mimic: {labevents: 51221}
  eicu: {lab: Hct}
hemoglobin:
  <<: {sets: labs, unit: g/dL, normal: 13.5, low: 1, high: 26}
  mimic: {labevents: 51222}
  eicu: {lab: Hgb}
inr:
  <<: {sets: labs, normal: 1, low: 0.5, high: 30}
  mimic: {labevents: 51237}
  eicu: {lab: PT - INR}
ionized_calcium:
  <<: {sets: labs, unit: mmol/L, normal: 1.2, low: 0.3, high: 2.5}
  other_unit: {above: 2.5, per: 4.008} # eICU mixes mg/dL and mmol/L under one unit.
  mimic: {labevents: 50808}
  eicu: {lab: ionized calcium}
lactate:
  <<: {sets: labs, unit: mmol/L, normal: 1, low: 0, high: 50}
  mimic: {labevents: 50813}
  eicu: {lab: lactate}
ldh:
  <<: {sets: labs, unit: IU/L, normal: 180, low: 10, high: 50000}
  mimic: {labevents: 50954}
  eicu: {lab: LDH}
lipase:
  <<: {sets: labs, unit: IU/L, normal: 35, low: 1, high: 50000}
  mimic: {labevents: 50956}
  eicu: {lab: lipase}
lymphocytes:
  <<: {sets: labs, unit: "%", normal: 30, low: 0, high: 100}
  mimic: {labevents: 51244}
  eicu: {lab: "-lymphs"}
magnesium:
  <<: {sets: labs, unit: mg/dL, normal: 2, low: 0.1, high: 30}
  mimic: {labevents: 50960}
  eicu: {lab: {items: magnesium, scale_by_unit: {mEq/L: 1.215}}}
mch:
  <<: {sets: labs, unit: pg, normal: 30, low: 10, high: 60}
  mimic: {labevents: 51248}
  eicu: {lab: MCH}
mchc:
  <<: {sets: labs, unit: g/dL, normal: 34, low: 20, high: 50}
  mimic: {labevents: 51249}
  eicu: {lab: MCHC}
mcv:
  <<: {sets: labs, unit: fL, normal: 90, low: 40, high: 160}
  mimic: {labevents: 51250}
  eicu: {lab: MCV}
methemoglobin:
  <<: {sets: labs, unit: "%", normal: 0.5, low: 0, high: 100}
  mimic: {labevents: 50814}
  eicu: {lab: Methemoglobin}
monocytes:
  <<: {sets: labs, unit: "%", normal: 6, low: 0, high: 100}
  mimic: {labevents: 51254}
  eicu: {lab: "-monos"}
neutrophils:
  <<: {sets: labs, unit: "%", normal: 60, low: 0, high: 100}
  mimic: {labevents: 51256}
  eicu: {lab: "-polys"}
paco2:
  <<: {sets: labs, unit: mmHg, normal: 40, low: 5, high: 250}
  unless: venous_sample
  mimic: {labevents: 50818}
  eicu: {lab: paCO2}
pao2:
  <<: {sets: labs, unit: mmHg, normal: 95, low: 10, high: 800}
  unless: venous_sample
  mimic: {labevents: 50821}
  eicu: {lab: paO2}
phosphate:
  <<: {sets: labs, unit: mg/dL, normal: 3.5, low: 0.1, high: 40}
  mimic: {labevents: 50970}
  eicu: {lab: phosphate}
platelets:
  <<: {sets: labs, unit: /nL, normal: 250, low: 1, high: 3000}
  mimic: {labevents: 51265}
  eicu: {lab: platelets x 1000}
potassium:
  <<: {sets: labs, unit: mmol/L, normal: 4.1, low: 1, high: 15}
  mimic: {labevents: 50971}
  eicu: {lab: potassium}
pt:
  <<: {sets: labs, unit: s, normal: 12.5, low: 5, high: 200}
  mimic: {labevents: 51274}
  eicu: {lab: PT}
ptt:
  <<: {sets: labs, unit: s, normal: 30, low: 10, high: 300}
  mimic: {labevents: 51275}
  eicu: {lab: PTT}
rbc:
  <<: {sets: labs, unit: /pL, normal: 4.6, low: 0.3, high: 10}
  mimic: {labevents: 51279}
  eicu: {lab: RBC}
rdw:
  <<: {sets: labs, unit: "%", normal: 13, low: 5, high: 50}
  mimic: {labevents: 51277}
  eicu: {lab: RDW}
sao2:
  <<: {sets: labs, unit: "%", normal: 97, low: 10, high: 100}
  unless: venous_sample
  mimic: {labevents: 50817}
  eicu: {lab: O2 Sat (%)}
sodium:
  <<: {sets: labs, unit: mmol/L, normal: 140, low: 80, high: 200}
  mimic: {labevents: 50983}
  eicu: {lab: sodium}
total_co2:
  <<: {sets: labs, unit: mmol/L, normal: 25, low: 2, high: 80}
  mimic: {labevents: 50804}
  eicu: {lab: Total CO2}
total_protein:
  <<: {sets: labs, unit: g/dL, normal: 7, low: 1, high: 20}
  mimic: {labevents: 50976}
  eicu: {lab: total protein}
troponin_i:
  <<: {sets: labs, unit: µg/L, normal: 0.01, low: 0, high: 1000}
  mimic: {labevents: 51002}
  eicu: {lab: troponin - I}
troponin_t:
  <<: {sets: labs, unit: µg/L, normal: 0.01, low: 0, high: 100}
  mimic: {labevents: 51003}
  eicu: {lab: troponin - T}
wbc:
  <<: {sets: labs, unit: /nL, normal: 8, low: 0, high: 1000}
  mimic: {labevents: [51300, 51301]}
  eicu: {lab: WBC x 1000}
venous_sample: # Marks the blood gases that are not arterial.
  <<: {normal: 0, low: 0, high: 1, discrete: true}
  mimic:
    labevents:
      items: [50800, 52033]
      values:
        {ART: 0, ART.: 0, VEN: 1, VEN.: 1, MIX: 1, MIX.: 1, CENTRAL VENOUS: 1, CENTRAL VENOUS.: 1}

# Treatments

urine:
  sets: treatments
  <<: {unit: mL, normal: 80, low: 0, high: 12000, hourly: sum}
  # Not a tube feed's residual (227510).
  mimic:
    outputevents:
      - items: [40055, 40056, 40057, 40065, 40069, 40085, 40086, 40094, 40096, 40405, 40428, 40473,
                40651, 40715, 43175]
      - items: [226557, 226558, 226559, 226560, 226561, 226563, 226564, 226565, 226566, 226567,
                226584, 227489]
      - {items: 227488, scale: -1} # The irrigant that went into the bladder.
  eicu:
    intakeOutput:
      - "*|Output (ml)|Urine"
      - "*|Output (ml)|Urine, void:"
      - "*|Output (ml)|Urine Catheter"
      - "*|Output (ml)|*Urine Output*"
      - "*|Output (ml)|*Urinary Catheter*"
      - "*|Output (ml)|*Urethral Catheter*"
      - "*|Output (ml)|*Straight Catheter*"
      - "*|Output (ml)|Indwelling Catheter Output"
      - "*|Output (ml)|Foley*"
      - "*|Output (ml)|Nephrostomy"
      - "*|Output (ml)|Voided Amount"
ventilated: # Invasively.
  sets: treatments
  <<: &flag {normal: 0, low: 0, high: 1, discrete: true, hourly: state}
  mimic:
    chartevents:
      - items: [720, 223849, 229314] # Modes.
        means: 1
        lasts: 8
        values: {Standby: 0, Ambient: 0, NIV: 0, NIV-ST: 0, DuoPaP: 0, Other/Remarks: 0}
      - {items: [683, 224684, 543, 224696], means: 1, lasts: 8} # Set volume, plateau pressure.
      - {items: 640, lasts: 8, values: {Intubated: 1, Extubated: 0, Self Extubation: 0}}
      - items: [467, 226732] # Oxygen devices.
        lasts: 8
        values:
          {Ventilator: 1, Endotracheal tube: 1, Nasal cannula: 0, Cannula: 0, Face tent: 0,
           Aerosol-cool: 0, Trach mask: 0, T-piece: 0, High flow neb: 0, Hi Flow Neb: 0,
           High flow nasal cannula: 0, Vapotherm: 0, Non-rebreather: 0, Venti mask: 0, Oxymizer: 0,
           Medium conc mask: 0, Bipap mask: 0, CPAP mask: 0}
    procedureevents:
      - {items: 225792, means: 1}
      - {items: [227194, 225468, 225477], means: 0} # Extubations.
  eicu:
    respiratoryCharting:
      # Not PEEP, which masks have too.
      - items: [Tidal Volume (set), Vent Rate, Plateau Pressure, Mean Airway Pressure]
        means: 1
        lasts: 8
      - items: RT Vent On/Off
        lasts: 8
        values: {Start: 1, Continued: 1, "Off": 0, Suspended: 0}
      - &eicu_devices
        items: [O2 Device, Oxygen Delivery Method, O2 Admin Device]
        lasts: 8
        values:
          {Ventilator: 1, Mechanical ventilator: 1, Vent: 1, Nasal cannula: 0, NC: 0, RA: 0, R/A: 0,
           Room air: 0, None (Room air): 0, BiPAP/CPAP: 0, BiPAP: 0, Bi-PAP: 0, Venturi mask: 0,
           Non-rebreather: 0, Non-rebreather mask: 0, Simple mask: 0, Cool aerosol mask: 0,
           High flow nasal cannula: 0, HFNC: 0, Oxymizer: 0, Oxymask: 0, Trach collar: 0}
    nurseCharting: *eicu_devices
    treatment:
      - {items: ["*|non-invasive ventilation*", "*|endotracheal tube removal"], means: 0, lasts: 8}
      - {items: ["*|mechanical ventilation*", "*|ventilator weaning*"], means: 1, lasts: 8}
vasopressor: # Not dobutamine, which is an inotrope.
  sets: treatments
  <<: *flag
  mimic:
    inputevents:
      items: [221906, 221289, 229617, 221662, 221749, 229630, 229631, 229632, 222315, 229709, 229764]
      means: 1
    inputevents_cv:
      items: [30047, 30120, 30044, 30119, 30309, 30043, 30307, 30127, 30128, 30051]
      means: 1
      lasts: 2
  eicu:
    infusionDrug:
      items: [norepinephrine*, levophed*, epinephrine*, dopamine*, phenylephrine*, neo*synephrine*,
              vasopressin*]
      means: 1
      lasts: 3
dialysis:
  sets: treatments
  <<: *flag
  mimic:
    chartevents:
      - {items: [152, 227290, 224144], means: 1, lasts: 2} # Its kind, and the flow of blood.
      - {items: 226499, means: 1} # The fluid that a session removed.
      - items: 582
        lasts: 4
        values:
          {Hemodialysis st: 1, CVVHD Start: 1, CAVH Start: 1,
           Hemodialysis end: 0, CVVHD D/C: 0, CAVH D/C: 0}
    procedureevents: {items: [225441, 225802, 225803, 225805, 225809, 225955], means: 1}
  eicu:
    treatment:
      - items: [renal|dialysis|hemodialysis*, renal|dialysis|ultrafiltration*, renal|dialysis|SLED]
        means: 1
        lasts: 4
      - items: [renal|dialysis|C V V H*, renal|dialysis|C A V H*, renal|dialysis|peritoneal*]
        means: 1
        lasts: 24
    intakeOutput: {items: ["*|Dialysis (ml)|Out", "*|HemodialysisOut"], means: 1}

# In no set: for clinical scores, and for whoever names them

supplemental_oxygen:
  <<: *flag
  mimic:
    chartevents:
      - {items: [467, 226732], means: 1, lasts: 8, values: {None: 0}}
      - {items: [470, 223834, 683, 224684], means: 1, lasts: 8} # Flow, and a ventilator's volume.
      - {items: [720, 223849, 229314], means: 1, lasts: 8, values: {Standby: 0, Ambient: 0}}
    procedureevents: {items: [225792, 225794], means: 1}
  eicu:
    respiratoryCharting:
      - {items: [LPM O2, Oxygen Flow Rate, Tidal Volume (set), PEEP], means: 1, lasts: 8}
      - &eicu_oxygen
        items: [O2 Device, Oxygen Delivery Method, O2 Admin Device]
        means: 1
        lasts: 8
        values: {RA: 0, R/A: 0, R.A: 0, Room air: 0, Roomair: 0, None (Room air): 0, None: 0}
    nurseCharting: [*eicu_oxygen, {items: O2 L/%, means: 1, lasts: 8, values: {"0": 0, "21": 0}}]
norepinephrine:
  <<: {unit: µg/kg/min, normal: 0, low: 0, high: 10, hourly: state}
  mimic:
    inputevents: 221906
    inputevents_cv: [{items: 30120, lasts: 2}, {items: 30047, means: unknown, lasts: 2}]
  eicu:
    infusionDrug:
      - {items: [norepinephrine*(mcg/kg/min), levophed*(mcg/kg/min)], lasts: 3}
      - {items: [norepinephrine*, levophed*], means: unknown, lasts: 3}
epinephrine:
  <<: {unit: µg/kg/min, normal: 0, low: 0, high: 10, hourly: state}
  mimic:
    inputevents: 221289
    inputevents_cv: [{items: [30119, 30309], lasts: 2}, {items: 30044, means: unknown, lasts: 2}]
  eicu:
    infusionDrug:
      - {items: [epinephrine*(mcg/kg/min)], lasts: 3}
      - {items: [epinephrine*], means: unknown, lasts: 3}
dopamine:
  <<: {unit: µg/kg/min, normal: 0, low: 0, high: 100, hourly: state}
  mimic:
    inputevents: 221662
    inputevents_cv: {items: [30043, 30307], lasts: 2}
  eicu:
    infusionDrug:
      - {items: [dopamine*(mcg/kg/min)], lasts: 3}
      - {items: [dopamine*], means: unknown, lasts: 3}
dobutamine:
  <<: {unit: µg/kg/min, normal: 0, low: 0, high: 100, hourly: state}
  mimic:
    inputevents: 221653
    inputevents_cv: {items: [30042, 30306], lasts: 2}
  eicu:
    infusionDrug:
      - {items: [dobutamine*(mcg/kg/min)], lasts: 3}
      - {items: [dobutamine*], means: unknown, lasts: 3}
