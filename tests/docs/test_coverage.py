"""The manual names every option, setting and argument."""

import inspect
import re

import click
import pytest

import rra_ray
from rra_ray.cli import main
from rra_ray.commands.tune_arguments import Options
from rra_ray.config.cohort import Cohort
from rra_ray.config.model import ModelSettings
from rra_ray.config.space import SearchSpace
from rra_ray.config.train import InputSettings, TrainSettings
from tests.docs.examples import PAGES


def unnamed(names, text):
    return set(names) - set(re.findall(r"[\w-]+", text))


@pytest.mark.parametrize("command", main.commands.values(), ids=lambda command: command.name)
def test_options(command):
    options = [own.opts[0] for own in command.params if isinstance(own, click.Option)]
    assert not unnamed(options, "".join(PAGES.values()))


@pytest.mark.parametrize(
    ("settings", "page"),
    [
        (SearchSpace, "search-spaces"),
        (TrainSettings, "search-spaces"),
        (ModelSettings, "models"),
        (InputSettings, "models"),
        (Cohort, "mimic"),
    ],
)
def test_settings(settings, page):
    code = re.findall(r"`([^`\n]+)`", PAGES[f"docs/{page}.md"])
    assert not unnamed(settings.model_fields, " ".join(code))


@pytest.mark.parametrize("name", sorted({*rra_ray.__all__} - {"UserError", "from_arrays"}))
def test_arguments(name):
    row = re.search(rf"^\| \[?`{name}\(.*", PAGES["docs/python.md"], re.MULTILINE)[0]
    arguments = inspect.signature(getattr(rra_ray, name)).parameters.values()
    keywords = {own.name for own in arguments if own.kind is own.KEYWORD_ONLY} - {"remedy"}
    assert not unnamed(Options.__annotations__ if name == "tune" else keywords, row)


def test_arguments_of_arrays():
    assert not unnamed(inspect.signature(rra_ray.from_arrays).parameters, PAGES["docs/arrays.md"])
