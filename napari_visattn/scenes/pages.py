"""Writing the HTML pages about scenes. Every value is escaped, so users' text stays text."""

import jinja2

from napari_visattn.storage import PathLike, replacing


def write_page(template: str, path: PathLike, **values: object) -> None:
    """Fill one of `templates/` with `values`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("napari_visattn.scenes"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    with replacing(path) as draft:
        draft.write_text(environment.get_template(template).render(values), encoding="utf-8")
