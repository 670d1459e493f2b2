"""The two loaded hand models."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass

from pvpp_runtime.backends import Backend, Runner
from pvpp_runtime.bundle import Bundle


@dataclass(frozen=True)
class HandModels:
    palm: Runner
    landmarks: Runner
    glass: bool = False
    """Whether they also see the hands' reflections, which a pipeline then leaves out."""

    @classmethod
    def load(cls, bundle: Bundle, backend: Backend, owner: ExitStack, glass: bool) -> HandModels:
        """`owner` closes them."""
        palm = owner.enter_context(backend.load(bundle, bundle.graph("palm", backend.target)))
        graph = bundle.graph("landmarks", backend.target)
        return cls(palm, owner.enter_context(backend.load(bundle, graph)), glass)
