"""A figure as files: PNG for pages, and PDF and SVG for papers."""

import io
import re
import warnings
from pathlib import Path
from threading import Lock

from matplotlib import rc_context
from matplotlib.figure import Figure

# Matplotlib takes the kind of font only from its global settings, which threads would mix up.
_one_at_a_time = Lock()
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_figure(figure: Figure, png: Path, dpi: int) -> None:
    """Write `png`, and a PDF and an SVG of its name. Equal figures give equal bytes."""
    with (
        _one_at_a_time,
        # Many publishers refuse a PDF with Type 3 fonts. An SVG's text stays text, for an editor.
        rc_context({"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "pretextlab"}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(png, dpi=dpi)
        # The layout is settled. With an engine, each further file is drawn twice.
        figure.set_layout_engine(None)
        figure.savefig(png.with_suffix(".pdf"), metadata={"CreationDate": None})
        figure.savefig(svg := io.StringIO(), format="svg", metadata={"Date": None})
    png.with_suffix(".svg").write_text(_NOT_IN_XML.sub(" ", svg.getvalue()), encoding="utf-8")
