import pytest

import rra_ray
from rra_ray.study.lock import study_lock

WRITERS = pytest.mark.parametrize("command", ["evaluate", "explain", "report"])


@WRITERS
def test_a_command_that_writes_waits_for_the_lock(unscored, command):
    with study_lock(unscored.path), pytest.raises(rra_ray.UserError, match="Another rra-ray"):
        getattr(rra_ray, command)(unscored)
    assert not unscored.files.report_page.exists()


@WRITERS
def test_a_folder_that_is_no_study_is_left_untouched(tmp_path, command):
    with pytest.raises(rra_ray.UserError, match="is not a study"):
        getattr(rra_ray, command)(tmp_path)
    assert not list(tmp_path.iterdir())


def test_predict_needs_no_lock(unscored, cohort):
    with study_lock(unscored.path):
        assert len(rra_ray.predict(unscored, cohort)) == cohort.manifest.stays
