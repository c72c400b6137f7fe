"""An analysis as one HTML page that opens offline, and prints."""

import math
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from numbers import Real

from jinja2 import Environment, PackageLoader, StrictUndefined

MOST_ROWS = 60


@dataclass(frozen=True)
class Section:
    """A heading and `text`, over `pictures` by caption, or a table, and the `files` behind them.

    A table's cell that is a `Link` leads to another page.
    """

    heading: str
    text: str
    pictures: Mapping[str, bytes] = field(default_factory=dict)
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    files: Sequence[str] = ()


@dataclass(frozen=True)
class Link:
    """Text that leads to a file in the page's folder."""

    text: str
    file: str


@dataclass(frozen=True)
class Page:
    """`findings` are sentences for the top. `identifiable` if it shows one person's face."""

    title: str
    findings: Sequence[str]
    sections: Sequence[Section]
    facts: Mapping[str, str]
    notes: Sequence[str] = ()
    identifiable: bool = False


def render_page(page: Page) -> bytes:
    """The page as a UTF-8 file."""
    environment = Environment(
        loader=PackageLoader("dsm_viewer.analysis"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters.update(cell=cell_text, embedded=_embedded)
    environment.tests.update(link=lambda value: isinstance(value, Link))
    sheets = files("dsm_viewer") / "templates/report.css", files(__package__) / "templates/page.css"
    style = "".join(sheet.read_text(encoding="utf-8") for sheet in sheets)
    text = environment.get_template("page.html").render(page=page, style=style, most=MOST_ROWS)
    return text.encode(errors="replace")


def cell_text(value: object) -> str:
    """A number to three significant figures or to the unit, or text as it is."""
    if value is None or not isinstance(value, Real):
        return "" if value is None else str(value)
    number = float(value)
    if not math.isfinite(number):
        return ""
    if isinstance(value, int) or abs(number) >= 1000:
        return f"{number:,.0f}".replace("-", "−")
    return (f"{number:.1f}" if abs(number) >= 100 else f"{number:.3g}").replace("-", "−")


def _embedded(file: bytes) -> str:
    return f"data:image/{'gif' if file.startswith(b'GIF') else 'webp'};base64,{b64encode(file).decode()}"
