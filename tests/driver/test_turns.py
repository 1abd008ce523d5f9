import asyncio

from spotdrill.driver.turns import Turns


def test_highest_rank_goes_first_and_a_cancelled_wait_costs_no_turn():
    async def play():
        turns, order = Turns(1), []

        async def start(name, rank):
            async with turns.take(rank):
                order.append(name)

        async with turns.take(0):
            ranks = {"low": 1, "cancelled": 9, "high": 5, "as high, but later": 5}
            waiting = {name: asyncio.create_task(start(name, rank)) for name, rank in ranks.items()}
            await asyncio.sleep(0)
            assert order == []
        waiting["cancelled"].cancel()  # just as its turn comes
        await asyncio.wait(waiting.values())
        await start("last", 0)
        return order

    assert asyncio.run(play()) == ["high", "as high, but later", "low", "last"]
