import pytest

from benchmaker.runner.ledger import reading
from benchmaker.runner.progress import shortfall
from tests.scenario import PRICES, write_benchmark

both_providers = pytest.mark.parametrize("kind", ["openai", "anthropic"])


def hosted(server, kind="openai", name="mock", **settings):
    address = server.url if kind == "openai" else server.address
    return {"id": f"{kind}/{name}", "base_url": address, "prices": PRICES, **settings}


def benchmark(folder, server, kind="openai", tasks=4, model=None, **fields):
    return write_benchmark(
        folder, tasks=tasks, models=[hosted(server, kind, **model or {})], **fields
    )


def left(run):
    with reading(run) as ledger:
        return (found := shortfall(ledger)) and found.in_words()


def sizes(server):
    return [len(batch.requests) for batch in server.batches]
