import asyncio
import threading

from ipcqa_core.ui.visitors import Visitor
from ipcqa_core.ui.work_queue import WorkQueue


def served(arrivals, limit=100):
    """All arrive while the first job runs. Gives the order of the jobs, and the errors by place of arrival."""

    async def crowd():
        queue, release, order = WorkQueue(limit), threading.Event(), []

        def job(visitor):
            return lambda: release.wait() and order.append(visitor.address + visitor.session)

        tasks = [asyncio.ensure_future(queue.run(visitor, job(visitor))) for visitor in arrivals]
        await asyncio.sleep(0)
        release.set()
        results = await asyncio.gather(*tasks, return_exceptions=True)
        assert await queue.run(Visitor(), lambda: "recovered") == "recovered"
        return " ".join(order), {place: str(error) for place, error in enumerate(results) if error}

    return asyncio.run(crowd())


def test_addresses_take_turns_and_so_do_the_sessions_of_one():
    assert served([Visitor("a", "1")] * 3 + [Visitor("a", "2")]) == ("a1 a2 a1 a1", {})
    assert served([Visitor("a", tab) for tab in "123"] + [Visitor("b")] * 2) == ("a1 b a2 b a3", {})


def test_a_full_queue_turns_away_whoever_has_the_most_waiting():
    order, errors = served([Visitor("a")] * 4 + [Visitor("b")], limit=3)
    assert order == "a b a" and list(errors) == [2, 3] and all("busy" in error for error in errors.values())
    assert list(served([Visitor(address) for address in "abc"], limit=2)[1]) == [2]


def test_the_work_of_a_visitor_who_left_is_dropped():
    async def gone():
        return True

    assert served([Visitor("a"), Visitor("b", has_left=gone), Visitor("c")])[0] == "a c"
