"""A bad network in front of the simulator: it delays, holds back or cuts the bytes of real connections."""

import asyncio
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .faults import Faults

POLL_S = 0.02
# If a message and a hang-up reach qi's server together, it sometimes drops the message, and sometimes
# deadlocks. So a hang-up that was held back follows the messages by this long.
LINGER_S = 0.5


@contextmanager
def relay(faults: Faults, port: int, to_port: int) -> Iterator[int]:
    stop = threading.Event()
    with socket.create_server(("127.0.0.1", port)) as listener:
        thread = threading.Thread(target=asyncio.run, args=[_run(faults, listener, to_port, stop)])
        port = listener.getsockname()[1]
        thread.start()
        try:
            yield port
        finally:
            stop.set()
            thread.join()


async def _run(faults: Faults, listener: socket.socket, to_port: int, stop: threading.Event) -> None:
    writers: set[asyncio.StreamWriter] = set()

    async def join(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        to_client.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(asyncio.CancelledError):
            from_robot, to_robot = await asyncio.open_connection("127.0.0.1", to_port)
            writers.update([to_client, to_robot])
            await asyncio.gather(_carry(faults, from_client, to_robot), _carry(faults, from_robot, to_client))
            writers.difference_update([to_client, to_robot])

    server = await asyncio.start_server(join, sock=listener)
    while not stop.is_set():
        await asyncio.sleep(POLL_S)
        for writer in writers if faults.disconnect or stop.is_set() else ():
            writer.transport.abort()
    server.close()


async def _carry(faults: Faults, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    under_way: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def receive() -> None:
        with suppress(OSError):
            while data := await reader.read(2**20):
                under_way.put_nowait((time.monotonic() + faults.latency / 2, data))
        under_way.put_nowait((0, b""))

    async def deliver() -> None:
        close_at_s = 0.0
        while (item := await under_way.get())[1] and not faults.disconnect:
            await asyncio.sleep(item[0] - time.monotonic())
            while faults.freeze:
                await asyncio.sleep(POLL_S)
                close_at_s = time.monotonic() + LINGER_S
            if not writer.is_closing():
                writer.write(item[1])
        await asyncio.sleep(close_at_s - time.monotonic())
        writer.close()

    await asyncio.gather(receive(), deliver())
