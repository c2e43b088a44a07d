"""The sources of repo tasks: Benchmaker's own folders, Harbor's, and SWE-bench's instances."""

from pathlib import Path
from typing import Any

from benchmaker.repos.harbor import is_harbor_task, read_harbor_task
from benchmaker.repos.swebench import hub_files, is_instances, read_instances
from benchmaker.repos.tasks import is_repo_task, read_repo_task
from benchmaker.spec.sources import TaskSource
from benchmaker.spec.task import Task


class RepoFolder(TaskSource):
    def recognises(self, path: Path, given: Any) -> bool:
        return is_repo_task(path)

    def read(self, path: Path, given: Any) -> list[Task]:
        return [read_repo_task(path)]


class HarborFolder(TaskSource):
    def recognises(self, path: Path, given: Any) -> bool:
        return is_harbor_task(path)

    def read(self, path: Path, given: Any) -> list[Task]:
        return [read_harbor_task(path)]


class SweBenchInstances(TaskSource):
    def recognises(self, path: Path, given: Any) -> bool:
        return given is None or is_instances(given)

    def read(self, path: Path, given: Any) -> list[Task]:
        return read_instances(path, given)

    def fetch(self, entry: str) -> list[Path]:
        return hub_files(entry)
