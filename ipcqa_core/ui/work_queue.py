"""A bounded queue in front of one worker thread, at which visitors take turns."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from ipcqa_core.errors import IpcqaError
from ipcqa_core.ui.visitors import Visitor
from ipcqa_core.vision.threads import workers

T = TypeVar("T")
BUSY = "Sorry, the server is busy with other visitors. Please try again in a few seconds."
Ticket = asyncio.Future[bool]  # True when it is the job's turn, False when it has lost its place


class WorkQueue:
    """One job already fills the processor; more threads would only multiply the memory for decoding.

    Addresses take turns, and so do the sessions of one address. All but the job runs on the event loop, so no lock.
    """

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._lines: dict[str, dict[str, list[Ticket]]] = {}  # each in the order of turns; the very first is served
        self._worker = workers(1)

    async def run(self, visitor: Visitor, job: Callable[[], T]) -> T:
        ticket: Ticket = asyncio.get_running_loop().create_future()
        self._lines.setdefault(visitor.address, {}).setdefault(visitor.session, []).append(ticket)
        if sum(map(self._waiting, self._lines)) > self._limit:
            self._turn_one_away()
        self._call_next()
        try:
            if not await ticket:
                raise IpcqaError(BUSY)
            if await visitor.has_left():
                raise IpcqaError("The request was withdrawn.")
            return await asyncio.wrap_future(self._worker.submit(job))
        finally:
            self._leave(visitor.address, visitor.session, ticket)
            self._call_next()

    def _waiting(self, address: str) -> int:
        return sum(map(len, self._lines[address].values()))

    def _turn_one_away(self) -> None:
        """The last of the longest line, so that one visitor cannot keep the others out."""
        address = max(reversed(self._lines), key=self._waiting)
        session, line = max(reversed(self._lines[address].items()), key=lambda entry: len(entry[1]))
        if not line[-1].done():
            line[-1].set_result(False)
        self._leave(address, session, line[-1])

    def _first(self) -> Ticket | None:
        return next((line[0] for sessions in self._lines.values() for line in sessions.values()), None)

    def _call_next(self) -> None:
        if (ticket := self._first()) and not ticket.done():
            ticket.set_result(True)

    def _leave(self, address: str, session: str, ticket: Ticket) -> None:
        sessions = self._lines.get(address, {})
        if ticket not in sessions.get(session, []):
            return
        if ticket is self._first():  # to the back, behind those who came during the job
            self._lines[address], sessions[session] = self._lines.pop(address), sessions.pop(session)
        sessions[session].remove(ticket)
        if not sessions[session]:
            del sessions[session]
        if not sessions:
            del self._lines[address]
