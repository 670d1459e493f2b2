"""The report as one HTML file, with no script and nothing to fetch."""

from __future__ import annotations

import base64
import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import jinja2
import numpy as np
from numpy.typing import NDArray

from pvpp.paper import BIN_PRESSURE_KPA
from pvpp_bench.metrics.differences import Difference
from pvpp_bench.report.model import Report
from pvpp_bench.report.tables import LATENCY_NAMES, STAGE_NAMES, tables
from pvpp_bench.report.verdict import speed_verdict
from pvpp_runtime.commands.overlay import BIN_COLOURS, paint_bins

_HISTOGRAM_BARS = 120
_DISTRIBUTIONS = ("network", "pipeline", "grpc", "grpc_jpeg")
_DIFFERENCE_COLOUR = (60, 255, 60)


@dataclass(frozen=True)
class Axis:
    """Round numbers that enclose some values."""

    ticks: list[float]

    @classmethod
    def over(cls, low: float, high: float) -> Axis:
        rough = max(high - low, 1e-3) / 6
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
        first = math.floor(low / step)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls([round(index * step, 9) for index in range(first, last + 1)])

    def share(self, value: float) -> float:
        """Return how far along it `value` lies, from 0 to 1."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


def render_page(report: Report, differences: Sequence[Difference]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pvpp_bench.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    times = {LATENCY_NAMES[n]: t for n, t in report.latency_ms.items() if n in _DISTRIBUTIONS}
    samples = [sample for each in times.values() for sample in each.times_ms]
    time_axis = Axis.over(min(samples), max(samples))
    edges = np.linspace(time_axis.ticks[0], time_axis.ticks[-1], _HISTOGRAM_BARS + 1)
    points = [
        (precision, report.network_ms(precision).p50, each.volumetric_iou)
        for precision, each in report.agreement_by_precision.items()
        if each.volumetric_iou is not None
    ]
    return environment.get_template("page.html").render(
        report=report,
        tables=tables(report),
        speed_verdict=speed_verdict(report),
        stage_names=STAGE_NAMES,
        time_axis=time_axis,
        distributions=[
            (name, each, np.histogram(each.times_ms, edges)[0].tolist())
            for name, each in times.items()
        ],
        points=points,
        speed_axis=Axis.over(0, max((ms for _, ms, _ in points), default=1)),
        agreement_axis=Axis.over(min([report.floor.volumetric_iou, *(p[2] for p in points)]), 1),
        differences=[(each, _pictures(each)) for each in differences],
        scale=[
            (f"{kpa:g}", bytes(colour[::-1]).hex())
            for kpa, colour in zip(BIN_PRESSURE_KPA[1:], BIN_COLOURS[1:], strict=True)
        ],
    )


def _pictures(difference: Difference) -> list[str]:
    """Return the reference's map, the other, and where they differ, each over the crop."""
    expected, actual, marked = (difference.pixels[:, :, ::-1].copy() for _ in range(3))
    paint_bins(expected, difference.expected_bins)
    paint_bins(actual, difference.actual_bins)
    marked //= 3
    marked[difference.expected_bins != difference.actual_bins] = _DIFFERENCE_COLOUR
    return [_data_url(picture) for picture in (expected, actual, marked)]


def _data_url(bgr: NDArray[np.uint8]) -> str:
    _, data = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 90])
    return f"data:image/jpeg;base64,{base64.b64encode(data.tobytes()).decode()}"
