"""What a task costs. The figures are data: `prices.yaml`, under whatever the testbed's `prices` states."""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import yaml
from pydantic import Field

from spotdrill.spec.service import Provider, Service
from spotdrill.spec.values import Model, Text

Architecture = Literal["X86_64", "ARM64"]
Share = Annotated[float, Field(ge=0, lt=1)]

_USUAL_REGION = "us-east-1"


class Rate(Model):
    """US dollars an hour."""

    vcpu: float = Field(ge=0, allow_inf_nan=False)
    """Dollars an hour."""
    gb: float = Field(ge=0, allow_inf_nan=False)
    """Dollars an hour."""


class Prices(Model):
    as_of: Text | None = None
    """A date, for the output."""
    on_demand: dict[Architecture, Rate] = Field(default_factory=dict)
    """Rates by architecture."""
    spot: dict[Architecture, Rate] = Field(default_factory=dict)
    """The same, for Spot."""
    spot_discount: Share | None = None
    """A share off On-Demand, where `spot` has no rate."""
    savings_plan: Share = 0
    """A share off every On-Demand hour. No plan covers Spot."""


@dataclass(frozen=True, slots=True)
class Tariff:
    """For one task of a service."""

    hourly: dict[Provider, float]
    source: str


@functools.cache
def _listed() -> dict[str, Prices]:
    regions = yaml.load(Path(__file__).with_name("prices.yaml").read_bytes(), yaml.CBaseLoader)
    return {region: Prices.model_validate(prices) for region, prices in regions.items()}


def tariff(own: Prices, region: str, service: Service) -> Tariff:
    """A region with no listed rate is priced as us-east-1, and the source says so."""
    kind = service.architecture
    has_rate = region in _listed()
    listed = _listed()[region if has_rate else _USUAL_REGION]

    def of(rate: Rate) -> float:
        return (rate.vcpu * service.cpu + rate.gb * service.memory) / 1024

    full = of(own.on_demand.get(kind) or listed.on_demand[kind])
    if kind in own.spot:
        spot = of(own.spot[kind])
    elif own.spot_discount is not None:
        spot = full * (1 - own.spot_discount)
    elif kind in listed.spot:
        spot = full * of(listed.spot[kind]) / of(listed.on_demand[kind])
    else:
        spot = full * (1 - (listed.spot_discount or 0))
    if kind in own.on_demand:
        source = f"the testbed's own, {own.as_of or 'undated'}"
    else:
        source = f"{region if has_rate else _USUAL_REGION}, {listed.as_of}"
        source += "" if has_rate else f" (none are listed for {region}: set `prices`)"
    terms = f"{kind}: {source}, Spot {1 - spot / full if full else 0:.0%} off"
    plan = f", Savings Plan {own.savings_plan:.0%} off" if own.savings_plan else ""
    return Tariff({"FARGATE": full * (1 - own.savings_plan), "FARGATE_SPOT": spot}, terms + plan)
