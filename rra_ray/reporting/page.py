"""`report.html`."""

from base64 import b64encode
from collections.abc import Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from rra_ray.reporting.blocks import Section, Table, Text
from rra_ray.reporting.canvas import FULL
from rra_ray.reporting.manuscript import Exhibit, key
from rra_ray.reporting.typesetting import estimate_and_spread

_FORMATS = {"tex": "LaTeX", "csv": "CSV", "md": "Markdown", "pdf": "PDF", "svg": "SVG"}
_PHONE_CHARACTERS = 44
_LONG_WORD = 14


def render_page(
    sections: list[Section],
    exhibits: Mapping[str, Exhibit],
    images: Mapping[str, bytes],
    written: Mapping[str, str],
    **opening: object,
) -> str:
    """`images` are the SVG files by their stems, and `written` says where each file went."""

    def arranged(section: Section) -> tuple[list[Text | Exhibit], list[Exhibit]]:
        """What is shown, and what is folded away."""
        parts = [b if isinstance(b, Text) else exhibits[key(b)] for b in section.blocks]
        shown = [part for part in parts if isinstance(part, Text) or part.main]
        return shown, [part for part in parts if isinstance(part, Exhibit) and not part.main]

    def links(exhibit: Exhibit) -> dict[str, str]:
        names = {words: f"{exhibit.stem}.{suffix}" for suffix, words in _FORMATS.items()}
        return {words: written[name] for words, name in names.items() if name in written}

    templates = Environment(
        loader=PackageLoader("rra_ray.reporting"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(
        **opening,
        sections=sections,
        main=[exhibit for exhibit in exhibits.values() if exhibit.main],
        written=written,
        arranged=arranged,
        links=links,
        key=key,
        kind=lambda part: type(part).__name__,
        image=lambda exhibit: b64encode(images[exhibit.stem]).decode(),
        is_wide=lambda exhibit: f'width="{int(FULL * 72)}.'.encode() in images[exhibit.stem][:500],
        fits_a_phone=_fits_a_phone,
        has_long_word=lambda text: _longest_word(text) > _LONG_WORD,
        split=estimate_and_spread,
    )


def _longest_word(text: str) -> int:
    return max(map(len, text.split()), default=0)


def _fits_a_phone(table: Table) -> bool:
    """Whether the longest words of its columns fit side by side."""
    columns = zip(table.columns, table.numeric, zip(*table.texts, strict=True), strict=True)
    characters = 0
    for heading, numeric, cells in columns:
        split = estimate_and_spread if numeric else str.split
        parts = (len(part) for cell in cells for part in split(cell))
        characters += 2 + max(_longest_word(heading), *parts, 0)
    return characters <= _PHONE_CHARACTERS
