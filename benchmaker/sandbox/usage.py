"""How much memory and how many processes a sandbox holds, as its own /proc shows.

Ordinary users seldom have a control group to give out, so the limits are polled, as the disk is.
"""

import os
import re
from contextlib import suppress

from benchmaker.sandbox.process import Limit
from benchmaker.spec.agent import Sandboxing

# If the machine runs out of memory between two looks, the kernel ends the job and nothing else.
FIRST_TO_GO = "{ echo 1000 > /proc/self/oom_score_adj; } 2>/dev/null"

_HELD = re.compile(rb"(?m)^(?:RssAnon|RssShmem|VmSwap):\s*(\d+)")
_SHARE_HELD = re.compile(rb"(?m)^(?:Pss_Anon|Pss_Shmem|SwapPss):\s*(\d+)")


def exceeded(pid: int, settings: Sandboxing) -> Limit | None:
    """`pid` is any process in the sandbox, by its number on this machine."""
    proc = f"/proc/{pid}/root/proc"
    try:
        processes = [f"{proc}/{name}" for name in os.listdir(proc) if name.isdigit()]
    except OSError:  # it has ended
        return None
    if len(processes) > settings.processes:
        return "max_processes"
    allowed = settings.memory_mb * 10**6
    held = {process: _bytes(f"{process}/status", _HELD) for process in processes}
    if sum(held.values()) <= allowed:
        return None
    # That counts memory once for each process that shares it. The exact figure is slow to get.
    exact = (_bytes(f"{p}/smaps_rollup", _SHARE_HELD) or _bytes(f"{p}/status", _HELD) for p in held)
    return "max_memory" if sum(exact) > allowed else None


def _bytes(path: str, lines: re.Pattern[bytes]) -> int:
    with suppress(OSError), open(path, "rb") as file:
        return 1024 * sum(map(int, lines.findall(file.read())))
    return 0
