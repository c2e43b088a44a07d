"""What a call costs: at the user's own prices, else at those that genai-prices lists."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, lru_cache
from typing import Any, Protocol
from urllib.parse import urlsplit

from benchmaker.defaults import BATCH_SHARE
from benchmaker.errors import BadInput
from benchmaker.providers import PROVIDERS
from benchmaker.spec.model import Model
from benchmaker.subjects.base import Usage

_TERMS = ("service_tier", "speed", "inference_geo")
_IN_A_REGION = 1.1  # the factor for keeping a call in one region, which genai-prices leaves out
IN_A_BATCH = {"processing": "batch"}  # the terms of such a call
PEAK = "peak"  # the term that gives the factor of the hour in which a call was made

_Listing = tuple[tuple[str, ...], str, str | None]  # price lists, a model's name, another server


class Call(Protocol):
    """A reply, a fault or a row of the ledger."""

    @property
    def usage(self) -> Usage: ...

    @property
    def requests(self) -> Sequence[tuple[str, Sequence[int | None]]] | None: ...


def terms_in(given: Mapping[str, Any]) -> dict[str, str]:
    """Those fields of a request or a reply that change its price."""
    return {name: given[name] for name in _TERMS if isinstance(given.get(name), str)}


def terms_now(model: Model) -> dict[str, str]:
    """The terms of a call that is made now, as DeepSeek charges double at some hours."""
    if model.prices or not model.provider or model.provider.free:
        return {}
    factor = _by_hour(_listing(model, model.served_name))[datetime.now(UTC).hour]
    return {PEAK: f"{factor:.6g}"} if factor > 1 else {}


def cost_of_call(
    model: Model, call: Call, served: str | None, terms: Mapping[str, str] | None
) -> float | None:
    """An agent's requests are priced one by one, as a long request has a higher price."""
    if not call.requests:
        return cost_of(model, call.usage, served, terms or {})
    costs = [cost_of(model, Usage(*usage), name, terms or {}) for name, usage in call.requests]
    return None if None in costs else sum(filter(None, costs))


def cost_of(
    model: Model, usage: Usage, served: str | None = None, terms: Mapping[str, str] | None = None
) -> float | None:
    """Of one request, in US dollars; None where the price or the usage is unknown.

    The model and the terms that the server says it used come before those that were asked for.
    With no terms at all, it is a call that is yet to be made.
    """
    if usage.total is None:
        return None
    terms = terms_now(model) if terms is None else terms
    if terms.items() >= IN_A_BATCH.items():
        region = {name: terms[name] for name in terms.keys() & {"inference_geo"}}
        ordinary = cost_of(model, usage, served, {"service_tier": "default", **region})
        return ordinary and ordinary * BATCH_SHARE
    fresh, read, written, output = (count or 0 for count in usage)
    agreed = terms_in(model.parameters) | dict(terms)
    factor = float(agreed.pop(PEAK, 1))
    if own := model.prices:
        read_price = own.input if own.cache_read is None else own.cache_read
        write_price = own.input if own.cache_write is None else own.cache_write
        cached = read * read_price + written * write_price
        return factor * (fresh * own.input + cached + output * own.output) / 1e6
    if model.traits.free or (model.provider and model.provider.free):
        return 0.0
    if not model.provider or "," in (served or ""):  # no telling whose tokens they were
        return None
    name = served or model.served_name
    if model.served_name in name and not _listed(_listing(model, name)):
        name = model.served_name  # a dated or prefixed name for the same model
    if agreed.pop("inference_geo", None) == "us" or _is_in_a_region(model):
        factor *= _IN_A_REGION
    cost = _listed_cost(_listing(model, name), tuple(agreed.items()), fresh, read, written, output)
    return cost and cost * factor


def can_be_batched(model: Model) -> bool:
    is_chat = model.traits.hosted and not model.is_agent
    return is_chat and bool(model.provider and model.provider.has_batches)


def can_be_priced(model: Model) -> bool:
    """Some agents and some providers state their own cost."""
    if model.traits.reports_cost or cost_of(model, Usage(1, 0, 0, 1)) is not None:
        return True
    if not (model.traits.hosted and model.provider):
        return False
    address = model.provider.chosen_address(model.base_url) or ""
    there = (row for row in PROVIDERS.values() if not row.self_hosted and row.owns(address))
    return any(row.states_cost for row in (model.provider, *there))


def context_window(model: Model) -> int | None:
    listed = model.provider and _listed(_listing(model, model.served_name))
    return listed.model.context_window if listed else None


def _is_in_a_region(model: Model) -> bool:
    if model.provider and model.provider.dearer_hosts:
        with suppress(BadInput):
            host = urlsplit(model.provider.address_for(model.base_url)).hostname
            return bool(re.fullmatch(model.provider.dearer_hosts, host or ""))
    return False


def _listing(model: Model, name: str) -> _Listing:
    assert model.provider
    return model.provider.price_lists, name, model.provider.chosen_address(model.base_url)


@cache
def _listed(listing: _Listing) -> Any:
    import genai_prices

    # Never by name alone: a model on the user's own server would get some host's price.
    lists, name, address = listing
    sellers: list[dict[str, Any]] = [{"provider_api_url": address}] if address else []
    is_open = "gpt-oss" in name and bool(address or len(lists) > 1)
    if not is_open:  # the others can only be their maker's, by a proxy
        sellers += [{"provider_id": one} for one in lists]
    for known_as in dict.fromkeys([name, name.rpartition("/")[2]]):
        for seller in sellers:
            with suppress(LookupError):
                return genai_prices.calc_price(genai_prices.Usage(), known_as, **seller)
    return None


@cache
def _by_hour(listing: _Listing) -> list[float]:
    """Today's price at each hour of the day in UTC, as a multiple of the lowest."""
    if not ((listed := _listed(listing)) and isinstance(listed.model.prices, list)):
        return [1.0] * 24
    prices = [_price_at(listed, hour, (), 1000, 0, 0, 1000) for hour in range(24)]
    return [price / min(prices) if min(prices) else 1.0 for price in prices]


@lru_cache(maxsize=4096)
def _listed_cost(
    listing: _Listing, terms: tuple[tuple[str, str], ...], *counts: int
) -> float | None:
    """At the cheapest hour of the day."""
    if not (listed := _listed(listing)):
        return None
    return _price_at(listed, _by_hour(listing).index(1.0), terms, *counts)


def _price_at(listed: Any, hour: int, terms: tuple[tuple[str, str], ...], *counts: int) -> float:
    import genai_prices

    fresh, read, written, output = counts
    usage = genai_prices.Usage(
        input_tokens=fresh + read + written,  # theirs includes the cached tokens
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=output,
    )
    when = datetime.now(UTC).replace(hour=hour, minute=30)
    price = listed.model.calc_price(
        usage, listed.provider, genai_request_timestamp=when, price_context=dict(terms) or None
    )
    return float(price.total_price)
