"""Puts the service behind uvicorn, and shuts it down in order: go unready, drain, finish what was accepted."""

import asyncio
import math
import signal
import socket
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_address
from types import FrameType

import uvicorn

from app.api import create_app
from app.cache import LocalStore, Store
from app.logs import log
from app.pool import WorkerPool
from app.service import Service
from app.settings import Settings
from model.config import Attribute
from model.errors import CtvaeError

KEEP_ALIVE_SECONDS = 75  # over the 60 of common load balancers, or they send on connections that are being closed


class Server(uvicorn.Server):
    def __init__(self, service: Service) -> None:
        config = uvicorn.Config(
            create_app(service),
            host=service.settings.host,
            port=service.settings.port,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_lame_duck=math.ceil(service.settings.drain_seconds),
        )
        super().__init__(config)
        self.service = service

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        try:
            await super().startup(sockets)
        except SystemExit as error:
            raise CtvaeError(f"cannot listen on {self.config.host}:{self.config.port}: {error.__context__}") from None
        host, port = self.servers[0].sockets[0].getsockname()[:2]
        log.info("listening", extra={"url": f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"})
        if not self.service.settings.api_keys and not ip_address(host).is_loopback:
            log.warning("listening beyond loopback without CTVAE_API_KEYS")

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        log.info("draining", extra={"seconds": self.config.timeout_lame_duck})
        await super().shutdown(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn's own raises the signal again afterwards, which would end the process before its workers."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = self.service.draining = True


def _open_store(settings: Settings) -> Store:
    if settings.redis_url is None:
        return LocalStore(settings)
    from app.redis_store import RedisStore  # its client takes time and memory to import

    return RedisStore(settings.redis_url.get_secret_value(), settings)


async def listen(attributes: Mapping[str, Attribute], pool: WorkerPool, settings: Settings) -> None:
    store = _open_store(settings)
    server = Server(Service(attributes, pool, settings, store))

    async def supervise() -> None:
        try:
            await pool.supervise()
        finally:
            server.config.timeout_lame_duck = 0
            server.should_exit = True

    supervising = asyncio.create_task(supervise())
    try:
        await server.serve()
    finally:
        supervising.cancel()
        await store.close()
        with suppress(asyncio.CancelledError):
            await supervising
