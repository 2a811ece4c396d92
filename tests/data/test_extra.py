import pytest

from rra_ray import UserError, prepare


@pytest.fixture
def join(tmp_path):
    def join(text, *covariates):
        (tmp_path / "extra.csv").write_text(text)
        extra = {"extra": tmp_path / "extra.csv", "covariates": covariates}
        return prepare("simulated", out=tmp_path / "out", stays=4, hours=2, **extra)

    return join


TEXT = """Stay ID,APACHE II,Smoker,Site
sim0-00000002,21,no,007
sim0-00000000,,Yes,7
sim0-00000001,9.5,no,
elsewhere,3,NO,7
"""


def test_only_named_columns_reach_the_models(join):
    dataset = join(TEXT, "apache_ii", "smoker")
    assert dataset.read(columns=["apache_ii", "smoker", "site"]).to_pydict() == {
        "apache_ii": [None, 9.5, 21, None],
        "smoker": ["Yes", "no", "no", None],
        "site": ["7", None, "007", None],
    }
    manifest = dataset.manifest
    assert [(item.name, item.categories) for item in manifest.static[4:]] == [
        ("apache_ii", ()),
        ("smoker", ("Yes", "no")),
    ]
    assert manifest.subgroups == ("unit", "site")
    assert manifest.notes == ("Stays without a row in extra.csv: 1.",)


def test_the_file_is_read_with_an_exports_care(join):
    text = "stay_id\turine\ttemp\tlvef\nsim0-00000000\t1.200\t37,5\t55%\n"
    assert join(text, "urine").read()["urine"][0].as_py() == 1200
    with pytest.raises(UserError, match="column lvef: '55%' is not a number"):
        join(text, "lvef")


def test_a_covariate_has_one_name_however_it_is_typed(join):
    assert join(TEXT, "apacheii").manifest.static[-1].name == "apache_ii"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stay_id,x\nnobody,1\n", "No stay_id in"),
        ("stay_id,x\nsim0-00000000,1\nsim0-00000000,2\n", "row 3, .* earlier row"),
        ("stay_id,label\nsim0-00000000,1\n", "cannot take a column 'label'"),
        ("stay_id,Age\nsim0-00000000,1\n", "already has a column age"),
        ("id,x\nsim0-00000000,1\n", "no column 'stay_id'"),
    ],
)
def test_a_file_that_cannot_be_joined_is_refused(join, tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        join(text)
    assert not (tmp_path / "out").exists()
