"""Self-contained HTML pages. Every value is escaped, and a page may neither run a script nor fetch anything."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

_TEMPLATES = Environment(
    loader=PackageLoader("asrmap.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def write_page(path: Path, template: str, *, title: str, **values: object) -> None:
    """Fill a file of templates/ that extends base.html. Pictures go in as `data:` addresses or inline SVG."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
        file.writelines(_TEMPLATES.get_template(template).generate(title=title, **values))
