"""Where this process trains, alone or as one of torchrun's, and in which precision."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import distributed

from pvpp_runtime.backends.cpu import usable_cores

_MAX_LOADERS = 8


@dataclass(frozen=True)
class Worker:
    device: torch.device
    rank: int = 0
    count: int = 1

    @classmethod
    def from_environment(cls) -> Worker:
        local, rank, count = (
            int(os.environ.get(name, default))
            for name, default in (("LOCAL_RANK", 0), ("RANK", 0), ("WORLD_SIZE", 1))
        )
        device = torch.device("cuda", local) if torch.cuda.is_available() else torch.device("cpu")
        return cls(device, rank, count)

    @property
    def leads(self) -> bool:
        return self.rank == 0

    @property
    def precision(self) -> torch.dtype:
        """The narrowest type that this device computes in natively."""
        if self.device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
            return torch.bfloat16 if native else torch.float16
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32

    @property
    def loaders(self) -> int:
        """How many processes prepare batches. On a CPU, training needs every core itself."""
        spare = usable_cores() // max(torch.cuda.device_count(), 1) - 1
        return min(spare, _MAX_LOADERS) if self.device.type == "cuda" else 0

    def autocast(self) -> torch.autocast:
        mixed = self.precision != torch.float32
        return torch.autocast(self.device.type, self.precision if mixed else None, enabled=mixed)

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Be part of torchrun's group of processes, if there is one."""
        if self.device.type == "cuda":
            torch.cuda.set_device(self.device)
            torch.backends.cudnn.benchmark = True
        if self.count == 1:
            yield
            return
        with_nccl = self.device.type == "cuda" and distributed.is_nccl_available()
        distributed.init_process_group("nccl" if with_nccl else "gloo")
        try:
            yield
        finally:
            distributed.destroy_process_group()
