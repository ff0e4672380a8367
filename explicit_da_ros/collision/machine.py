"""Where training runs: one device, or this process's part of a `torchrun` job."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

import torch
from torch import distributed, nn

from explicit_da_ros.bundle.modules import torch_device

Precision = Literal["auto", "fp32", "bf16", "fp16"]
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h
PATIENCE = timedelta(hours=12)  # for which the other processes wait while one decodes the clips


@dataclass(frozen=True)
class Machine:
    device: torch.device
    precision: torch.dtype = torch.float32
    rank: int = 0
    processes: int = 1

    @property
    def loaders(self) -> int:
        """Processes that read batches. On a CPU they would only compete with the training."""
        return min(os.cpu_count() or 1, 8) if self.device.type == "cuda" else 0

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.precision, enabled=self.precision != torch.float32)

    def share(self, module: nn.Module) -> None:
        """Give every process the first one's normalisation statistics, which each gathers on its own."""
        if self.processes > 1:
            for buffer in module.buffers():
                distributed.broadcast(buffer, 0)

    @contextmanager
    def first_alone(self) -> Iterator[None]:
        """Let the first process fill a cache before the others read it."""
        if self.rank > 0:
            distributed.barrier()
        yield
        if self.rank == 0 and self.processes > 1:
            distributed.barrier()


def _reuse_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting it in again takes a third of a step."""
    if platform.libc_ver()[0] == "glibc":
        for option in (M_TRIM_THRESHOLD, M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 1 << 30)


@contextmanager
def open_machine(device: str = "cpu", precision: Precision = "auto") -> Iterator[Machine]:
    """Under `torchrun`, each process takes the GPU of its local rank. `auto` is mixed precision on a GPU."""
    processes = int(os.environ.get("WORLD_SIZE", "1"))
    target = torch_device(
        f"cuda:{os.environ['LOCAL_RANK']}" if processes > 1 and device == "cuda" else device
    )
    if target.type == "cuda":
        torch.cuda.set_device(target.index or 0)
        torch.backends.cudnn.benchmark = True
        if precision == "auto":
            precision = "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    else:
        _reuse_memory()
    kind = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(precision, torch.float32)
    if processes == 1:
        yield Machine(target, kind)
        return
    distributed.init_process_group("nccl" if target.type == "cuda" else "gloo", timeout=PATIENCE)
    try:
        yield Machine(target, kind, distributed.get_rank(), processes)
    finally:
        distributed.destroy_process_group()
