import pytest

import rra_ray
from tests.commands.building import LOGISTIC, build_study
from tests.reporting.odd_names import ODD_NAMES


@pytest.fixture(scope="session")
def oddly_named(simulated, tmp_path_factory):
    path = tmp_path_factory.mktemp("odd") / "study"
    variants = dict.fromkeys(ODD_NAMES, LOGISTIC)
    study = build_study(path, simulated, name=ODD_NAMES[0], variants=variants)
    rra_ray.report(study, all_files=True)
    return study
