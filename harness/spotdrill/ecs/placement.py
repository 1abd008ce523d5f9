"""How a strategy shares tasks between the capacity providers."""

from spotdrill.spec.assumptions import Assumptions
from spotdrill.spec.service import Provider, Strategy


def split(strategy: Strategy, count: int, assume: Assumptions) -> dict[Provider, int]:
    """The base first, then the rest by weight."""
    shares: dict[Provider, int] = {"FARGATE": 0, "FARGATE_SPOT": 0}
    for provider in strategy:
        if provider.weight or not assume.base_needs_weight:
            shares[provider.name] = min(provider.base, count)
    rest = count - sum(shares.values())
    total = sum(provider.weight for provider in strategy)
    on_demand, remainder = divmod(rest * sum(each.weight for each in strategy if each.name == "FARGATE"), total)
    rounds_up = {"nearest": 2 * remainder > total, "on-demand": remainder > 0, "spot": False}
    on_demand += rounds_up[assume.weight_rounding]
    return {"FARGATE": shares["FARGATE"] + on_demand, "FARGATE_SPOT": shares["FARGATE_SPOT"] + rest - on_demand}
