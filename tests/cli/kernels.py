"""The tests' warm kernel, where the product would start another and the claim is not about that."""

from contextlib import nullcontext

from benchmaker.report import execute, shared_kernel


def warm_for_batches(monkeypatch):
    """For the reports of a command that runs several benchmarks."""
    warm = shared_kernel.current.get()
    monkeypatch.setattr(shared_kernel, "_MOST_KERNELS", 1)
    monkeypatch.setattr(shared_kernel, "Shared", lambda: nullcontext(warm))


def warm_for_copies(monkeypatch):
    """For a copy of a notebook that neither fails nor leaves anything behind."""
    warm, start = shared_kernel.current.get(), execute._kernel
    with warm.lent(start):  # so that it has been started
        monkeypatch.setattr(execute, "_kernel", lambda: warm.lent(start))
