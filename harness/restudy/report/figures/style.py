"""The size, colours and text settings of every figure, and its PNG encoding."""

import io
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from restudy.report.formatting import sanitize_text, truncate_text

DEFAULT_WIDTH = 7.2
DPI = 100
PNG_COLOUR_COUNT = 64
LABEL_WIDTH = 44
# Okabe and Ito's colours, which readers with colour blindness can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9",
)  # fmt: skip
TEXT_COLOUR, GREY, GRID_COLOUR = "#222222", "#777777", "#E4E4E4"
PALETTE = [BLUE, RED, GREEN, ORANGE, PINK, SKY, TEXT_COLOUR, GREY]


@contextmanager
def disable_math_text() -> Iterator[None]:
    """Set the font size, and treat a dollar sign as text, for text that is created inside."""
    with mpl.rc_context({"text.parse_math": False, "text.usetex": False, "font.size": 9.5}):
        yield


def create_figure(title: str, height: float, width: float = DEFAULT_WIDTH) -> tuple[Figure, Axes]:
    """Return a titled figure and its one axes. `height` and `width` are in inches."""
    figure = Figure(figsize=(width, height), dpi=DPI, layout="constrained", facecolor="white")
    FigureCanvasAgg(figure)
    title = textwrap.fill(truncate_text(title, 200), int(width * 11))
    figure.suptitle(title, x=0.01, ha="left", fontsize=10.5, fontweight="bold", color=TEXT_COLOUR)
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    return figure, axes


def truncate_label(text: str, width: int = LABEL_WIDTH) -> str:
    """Limit `text` to `width` by eliding its middle: long feature names differ at either end."""
    text, suffix_length = sanitize_text(text), width // 3
    if len(text) <= width:
        return text
    return truncate_text(text, width - suffix_length) + text[-suffix_length:]


def set_row_labels(axes: Axes, names: list[str]) -> None:
    """Label rows 0, 1, ... from the top down."""
    axes.set_yticks(range(len(names)), [truncate_label(name) for name in names])
    axes.set_ylim(max(len(names), 1) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x", color=GRID_COLOUR)


def render_png(figure: Figure) -> bytes:
    """Return `figure` as a palette PNG, which is a third the size of matplotlib's PNG."""
    canvas = FigureCanvasAgg(figure)
    with disable_math_text(), warnings.catch_warnings():
        # A character that the font lacks is drawn as a box; the report's text has it in full.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        pixels, size = canvas.print_to_buffer()  # type: ignore[no-untyped-call]
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    png = io.BytesIO()
    image.quantize(PNG_COLOUR_COUNT, Image.Quantize.MAXCOVERAGE).save(png, "PNG")
    return png.getvalue()
