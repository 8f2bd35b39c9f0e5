"""Reports and images as HTML, for notebooks."""

import base64
import html
import io
import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL import Image

_PICTURE_SIDE = 640


def html_of(rows: Iterable[str | list[str]]) -> str:
    """Lines, and the cells of tables. All text stays text, for the browser and for MathJax."""
    parts = []
    for is_table, group in itertools.groupby(rows, lambda row: isinstance(row, list)):
        if is_table:
            parts += ["<table>", *map(_table_row, group), "</table>"]
        else:
            text = html.escape("\n".join(map(str, group)))
            parts.append(f'<pre style="white-space: pre-wrap">{text}</pre>')
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def html_picture(picture: "Image.Image") -> str:
    """It is small, since it is saved in the notebook."""
    small, content = picture.convert("RGB"), io.BytesIO()
    small.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    small.save(content, "JPEG", quality=90)
    return f'<img src="data:image/jpeg;base64,{base64.b64encode(content.getvalue()).decode()}">'


def _table_row(cells: Iterable[str]) -> str:
    tags = (f'<td style="text-align: left">{html.escape(cell)}</td>' for cell in cells)
    return f"<tr>{''.join(tags)}</tr>"
