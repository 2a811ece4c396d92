"""Every example fits today's commands and settings, and every link leads somewhere."""

import re
from contextlib import suppress

import click
import pytest

from rra_ray import UserError
from rra_ray.cli import main
from rra_ray.config.bundled import bundled_spaces
from rra_ray.config.cohort import Cohort
from rra_ray.config.meds import MedsMapping
from rra_ray.config.space import SearchSpace
from rra_ray.config.space_file import load_space, parse_overrides
from rra_ray.config.table import TableMapping
from rra_ray.config.yaml_file import parse_yaml, read_yaml
from rra_ray.data.cohort.load import load_cohort
from rra_ray.data.request import Request
from tests.docs.examples import PAGES, ROOT, Example, blocks, commands_in, helps, parse, spans

# A diagram has no language either, but sets its notes apart with several spaces.
LISTINGS = blocks("sh", "bash", "console") + [b for b in blocks("") if "─" not in b.text]
COMMANDS = commands_in([*LISTINGS, *spans(), *helps()])


def check_command(example):
    command, given = parse(example)
    if command.name == "prepare" and given and not given["source"].isupper():
        options = {key: given[key] for key in given.keys() & Request.model_fields.keys()}
        Request.parse(options, str(example))
    if command.name == "tune" and given:
        space = given["space"]
        # The reader's own files are not here, but those of the checkout must be.
        if space.startswith(("search_spaces/", "examples/")):
            space = ROOT / space
        elif space.isupper() or space.endswith(".yaml") or space.startswith("runs/"):
            return
        overrides = parse_overrides(a for a in given["assignments"] if not a.isupper())
        load_space(space, overrides, demo=not given["data"])


@pytest.mark.parametrize("example", COMMANDS, ids=str)
def test_a_command_is_accepted(example):
    check_command(example)


@pytest.mark.parametrize(
    "line",
    [
        "rra-ray tuen fusion",
        "rra-ray tune fuzion",
        "rra-ray tune search_spaces/gone.yaml",
        "rra-ray tune SPACE [--gone VALUE]...",
        "rra-ray evaluate --gone",
        "rra-ray prepare simulated --cohort rra --out x",
        "ray exec gpu.yaml 'rra-ray report x && rra-ray tune fusion --set gone=1'",
    ],
)
def test_a_stale_command_would_be_caught(line):
    stale = commands_in([Example("made up", line)])[-1]
    with pytest.raises((AssertionError, click.UsageError, UserError)):
        check_command(stale)


def test_the_manual_shows_every_command():
    shown = {example.text.split()[0] for example in COMMANDS if example.page in PAGES}
    assert shown >= main.commands.keys()


@pytest.mark.parametrize("span", [s for s in spans() if re.match(r"--set \S+=", s.text)], ids=str)
def test_an_override_suits_some_bundled_space(span):
    suited = []
    for name in bundled_spaces():
        with suppress(UserError):
            check_command(Example(span.page, f"tune {name} {span.text}"))
            suited.append(name)
    assert suited


@pytest.mark.parametrize("block", blocks("yaml"), ids=str)
def test_a_yaml_block_is_a_valid_file_or_part_of_one(block, tmp_path):
    values, file = parse_yaml(block.text, str(block)) or {}, tmp_path / "block.yaml"
    file.write_text(block.text if values else "{}")
    mapping = read_yaml(ROOT / "examples/table/mapping.yaml")
    if values.keys() & SearchSpace.model_fields.keys():
        load_space(file, demo=True)
    elif block.page == "docs/meds.md":
        MedsMapping.parse(values, "block")
    elif isinstance(values.get("channels"), dict):
        TableMapping.parse(mapping | {"measurements": mapping["measurements"][0] | values}, "block")
    elif values.keys() <= {"base", *Cohort.model_fields}:
        load_cohort(str(file), {})
    else:
        TableMapping.parse(values if "labels" in values else mapping | values, "block")


def anchors(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", PAGES[page]):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists()
        assert not anchor or anchor in anchors(target.read_text()), f"{path}#{anchor}"
    for picture in re.findall(r'<img src="(.*?)"', PAGES[page]):
        assert ((ROOT / page).parent / picture).exists()
