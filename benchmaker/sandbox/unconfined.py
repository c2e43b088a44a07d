"""`sandbox: none`: fresh folders and an emptied environment, but nothing is out of reach."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmaker.errors import BadInput
from benchmaker.sandbox import reaper
from benchmaker.sandbox.box import HostBox, Job
from benchmaker.sandbox.process import Finished, in_thread, supervise

_LOOKED_FOR = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude", ".agents", ".mcp.json")


class Unconfined(HostBox):
    kind = "none"

    async def open(self) -> None:
        await super().open()
        # Agents look for guidance in every folder above their own.
        for folder in self.root.parents:
            if found := [name for name in _LOOKED_FOR if os.path.exists(folder / name)]:
                raise BadInput(
                    f"sandbox: with `none`, every arm would find {folder / found[0]}; "
                    "set TMPDIR to a folder with no such file above it."
                )

    def inside(self, path: Path) -> str:
        return str(path)

    def environment(self, job: Job) -> dict[str, str]:
        usual = super().environment(job)
        path = os.pathsep.join((usual["PATH"], *os.get_exec_path()))
        return {**usual, "PATH": path, reaper.MARK: str(self.root)}

    def last_command(self) -> Sequence[str]:
        return [sys.executable, "-P", reaper.__file__, str(self.root)]

    async def run(self, job: Job) -> Finished:
        try:
            return await supervise(
                ["/bin/sh", "-c", 'exec "$@"', "sh", *self.program(job)],
                self.environment(job),
                job.stdin,
                job.timeout,
                cwd=self.workspace,
                watched=self.root,
                max_disk=self.settings.disk_mb * 10**6,
                talk=job.talk,
                is_marked=False,
            )
        finally:
            await in_thread(reaper.reap, str(self.root))
