"""What the benchmark found. As JSON, this is the file that `--json` writes."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field, computed_field

from pvpp_bench.metrics.accuracy import Accuracy
from pvpp_bench.metrics.forecasts import ForecastReport
from pvpp_bench.speed.latency import Percentiles
from pvpp_bench.speed.load import Camera, Throughput
from pvpp_bench.speed.machine import Machine
from pvpp_bench.speed.mlperf import Scenario
from pvpp_bench.speed.power import Power
from pvpp_runtime.bundle.manifest import Agreement, Floor, Weights


class ServerCosts(BaseModel):
    """Of a new `pvpp-serve` process, whose engines are in the cache."""

    ready_seconds: float
    first_result_seconds: float
    peak_memory_mb: float | None


class BudgetCheck(BaseModel):
    option: str
    limit: float
    measured: float | None
    kept: bool


class Report(BaseModel):
    failures: list[str]
    notes: list[str]
    time: datetime
    pvpp_version: str
    backend: str
    backend_version: str | None
    precision: str
    device: str
    remote: bool
    """If so, `machine` is the client, and every time includes the wire."""
    machine: Machine
    weights: Weights
    weights_notice: str
    data: list[str]
    every: int = 1
    floor: Floor
    agreement: Agreement
    agreement_by_precision: dict[str, Agreement]
    fp32_agreement_by_precision: Annotated[
        dict[str, Agreement], Field(exclude_if=lambda value: not value)
    ] = {}
    """For a student, whose `agreement` is with its teacher: that with its own fp32."""
    accuracy: Annotated[Accuracy | None, Field(exclude_if=lambda value: value is None)] = None
    forecast: Annotated[ForecastReport | None, Field(exclude_if=lambda value: value is None)] = None
    timed_frame_size: tuple[int, int]
    latency_ms: dict[str, Percentiles]
    stages_ms: dict[str, Percentiles]
    throughput: list[Throughput]
    camera: Camera
    mlperf: dict[str, Scenario]
    server: ServerCosts | None
    power: Power | None
    budgets: list[BudgetCheck] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def reference_name(self) -> str:
        return "the teacher in fp32" if self.weights.teacher else "fp32"

    @property
    def title(self) -> str:
        library = " ".join(filter(None, [self.backend, self.backend_version]))
        return f"Weights {self.weights.name!r} in {self.precision} with {library} on {self.device}"

    def network_ms(self, precision: str) -> Percentiles:
        """Return a precision's time, as it was taken in turn with the others."""
        return self.latency_ms.get(f"network_{precision}") or self.latency_ms["network"]
