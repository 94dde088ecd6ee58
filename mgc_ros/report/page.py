"""Writes the report of the learned classes: one HTML file, with no scripts and no outside requests."""

from base64 import b64encode
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path

import numpy as np

from mgc_ros.records.summary import ClassSummary
from mgc_ros.records.tracks import UNKNOWN
from mgc_ros.report.plot import css_colour, manifold_plot, view_colour
from mgc_ros.support.private_files import REPORT_POLICY, write_private
from mgc_ros.support.wording import counted

MAX_THUMBNAILS = 6000  # on a page, which then stays near 20 MB and opens in seconds


def write_report(path: Path | str, summaries: Sequence[ClassSummary], title: str = "Discovered classes") -> None:
    """Write an HTML page that shows each class with its thumbnails, view clusters and manifold.

    `path` is the file, which is replaced if it exists; missing folders are created. `summaries` has one entry for each
    class, as from `Memory.summaries()`. `title` is the page's heading. Beyond `MAX_THUMBNAILS` views in all, an even
    sample of them is shown. Only the file's owner may read it. Returns nothing.
    """
    write_private(Path(path), page(summaries, title))


def page(summaries: Sequence[ClassSummary], title: str) -> str:
    by_id = {summary.id: summary for summary in summaries}
    views = sum(len(summary.thumbnails) for summary in summaries)
    kinds = {summary.kind for summary in summaries} - {UNKNOWN}
    share = min(1.0, MAX_THUMBNAILS / max(views, 1))
    totals = [counted(len(summaries), "class"), counted(views, "view")]
    totals += [counted(len(kinds), "kind")] * bool(kinds)
    index = "".join(tile(summary) for summary in sorted(summaries, key=lambda summary: (summary.kind, summary.id)))
    sections = "\n".join(section(summary, by_id, share) for summary in summaries)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{REPORT_POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(title)}</title>
<style>{files("mgc_ros.report").joinpath("style.css").read_text(encoding="utf-8")}</style>
</head>
<body>
<h1>{text(title)}</h1>
<p class="counts">{" · ".join(totals)}</p>
<nav>{index}</nav>
{sections or "<p>Nothing has been learned yet. A class appears once an object has been seen for long enough.</p>"}
</body>
</html>
"""


def text(words: str) -> str:
    """Escape a user's text. `bdi` keeps a right-to-left name from reordering the text beside it."""
    return f"<bdi>{escape(words)}</bdi>"


def picture(jpeg: bytes, description: str) -> str:
    return f'<img alt="{description}" src="data:image/jpeg;base64,{b64encode(jpeg).decode()}">'


def name_of(summary: ClassSummary) -> str:
    return text(summary.name) if summary.name else f"Class {summary.id}"


def kind_of(summary: ClassSummary) -> str:
    if summary.kind_name:
        return f"like {text(summary.kind_name)}"
    return "" if summary.kind == UNKNOWN else f"kind {summary.kind}"


def link(summary: ClassSummary, content: str) -> str:
    return f'<a href="#class-{summary.id}" style="--colour:{css_colour(summary.id)}">{content}</a>'


def tile(summary: ClassSummary) -> str:
    """A class's entry in the index at the top of the page."""
    cover = "".join(picture(jpeg, "") for jpeg in summary.thumbnails[:1])
    return link(summary, f"{cover}<b>{name_of(summary)}</b><small>{kind_of(summary)}</small>")


def strip(summary: ClassSummary, cluster: int, share: float) -> str:
    """One view cluster's thumbnails, in the order of the object's rotation, sampled evenly down to `share` of them."""
    members = np.flatnonzero(summary.view_clusters == cluster)
    # The order of the views is circular, so a cluster may wrap round its end. Start after the cluster's widest gap.
    members = np.roll(members, -int(np.diff(members, prepend=members[-1] - len(summary.thumbnails)).argmax()))
    shown = members[np.linspace(0, len(members), max(round(share * len(members)), 1), endpoint=False).astype(int)]
    heading = "No view cluster" if cluster == UNKNOWN else f"View {cluster}"
    count = f"{len(shown)} of {len(members)}" if len(shown) < len(members) else str(len(members))
    pictures = "".join(picture(summary.thumbnails[index], f"Stored view {index}") for index in shown)
    return (
        f'<div class="view" style="--colour:{view_colour(cluster)}">'
        f"<h3>{heading} <small>({count})</small></h3><div>{pictures}</div></div>"
    )


def section(summary: ClassSummary, by_id: dict[int, ClassSummary], share: float) -> str:
    clusters = np.unique(summary.view_clusters).tolist()
    details = [
        f"class {summary.id}" if summary.name else "",
        kind_of(summary),
        counted(len(summary.thumbnails), "view"),
        counted(len(set(clusters) - {UNKNOWN}), "view cluster"),
    ]
    similar = "".join(link(by_id[other], name_of(by_id[other])) for other in summary.similar if other in by_id)
    return f"""<section id="class-{summary.id}" style="--colour:{css_colour(summary.id)}">
<header>
<h2>{name_of(summary)}</h2>
<p class="counts">{" · ".join(filter(None, details))}</p>
{manifold_plot(summary)}
{similar and f'<p class="similar">Most like: {similar}</p>'}
</header>
<div class="views">{"".join(strip(summary, cluster, share) for cluster in clusters)}</div>
</section>"""
