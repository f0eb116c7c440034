"""A replay: how busy the pod was, and how long the queue."""

from __future__ import annotations

import numpy as np

from .._base.files import StrPath
from ..allocation.replay import Replay
from . import canvas


def draw_replay(result: Replay, path: StrPath) -> None:
    times, busy, queued = np.array(result.timeline).T
    hours = (times - times[0]) / 3600
    figure = canvas.new_figure(9, 5)
    top, bottom = figure.subplots(2, sharex=True)
    top.fill_between(
        hours, 100 * busy / result.pod_chips, step="post", color="#2a9d8f", linewidth=0
    )
    top.set(ylim=(0, 100), ylabel="chips busy (%)", title=f"utilisation {result.utilisation():.1%}")
    bottom.step(hours, queued, where="post", color="#c1121f", linewidth=1)
    bottom.set(ylim=(0, None), ylabel="jobs queued", xlabel="simulated hours")
    canvas.save(figure, path)
