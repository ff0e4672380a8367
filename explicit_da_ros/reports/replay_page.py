"""A replay's results as one HTML page that needs no other file, no script and no network."""

import base64
import io
from pathlib import Path

import cv2
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from explicit_da_ros.arrays import Pixels
from explicit_da_ros.replay.run import Results
from explicit_da_ros.reports import replay_plots, replay_tables


def write_page(results: Results, path: Path) -> None:
    environment = Environment(
        loader=PackageLoader("explicit_da_ros.reports", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(svg=_svg, jpeg=_jpeg)
    page = environment.get_template("replay.html.jinja")
    text = page.render(results=results, summary=results.summary, plots=replay_plots, tables=replay_tables)
    path.write_text(text, encoding="utf-8", errors="replace")


def _embedded(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _svg(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="svg", metadata={"Date": None})
    return _embedded("svg+xml", content.getvalue())


def _jpeg(bgr: Pixels) -> str:
    return _embedded("jpeg", cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes())
