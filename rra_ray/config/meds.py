"""Which codes of a MEDS dataset mean what. The defaults are those of MIMIC-IV."""

from pathlib import Path

from pydantic import Field, NaiveDatetime

from rra_ray.config.base import Names, Settings
from rra_ray.config.concept import Entries


class MedsCodes(Settings):
    """In each code, `*` stands for any text."""

    icu_admission: Names = ("ICU_ADMISSION", "ICU_ADMISSION//*")
    icu_discharge: Names = ("ICU_DISCHARGE", "ICU_DISCHARGE//*")
    hospital_admission: Names = ("HOSPITAL_ADMISSION", "HOSPITAL_ADMISSION//*")
    hospital_discharge: Names = ("HOSPITAL_DISCHARGE", "HOSPITAL_DISCHARGE//*")
    elective: Names = (
        "HOSPITAL_ADMISSION//ELECTIVE//*",
        "HOSPITAL_ADMISSION//SURGICAL SAME DAY ADMISSION//*",
    )
    hospice: Names = ("HOSPITAL_DISCHARGE//*HOSPICE*",)
    died_in_hospital: Names = ("HOSPITAL_DISCHARGE//DIED",)
    birth: Names = ("MEDS_BIRTH",)
    death: Names = ("MEDS_DEATH", "MEDS_DEATH//*")
    female: Names = ("GENDER//F",)
    male: Names = ("GENDER//M",)
    icd9: Names = ("DIAGNOSIS//ICD//9//*",)
    icd10: Names = ("DIAGNOSIS//ICD//10//*",)


class MedsColumns(Settings):
    """Those beyond the standard's own, each read if it is there."""

    stay_id: str = "icustay_id"
    admission_id: str = "hadm_id"
    order_id: str = "order_id"
    insurance: str = "insurance"
    ethnicity: str = "race"
    recorded: str = "storetime"


class MedsMapping(Settings):
    root: Path = Path()
    codes: MedsCodes = Field(default_factory=MedsCodes)
    columns: MedsColumns = Field(default_factory=MedsColumns)
    channels: dict[str, Entries] = Field(default_factory=dict)
    followed_until: NaiveDatetime | None = None
