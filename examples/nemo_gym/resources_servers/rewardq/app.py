"""A NeMo Gym resources server that passes `/verify` on to `rewardq serve`. Gym calls only servers that it started."""

import asyncio

from fastapi import Request
from fastapi.responses import Response
from nemo_gym.base_resources_server import BaseResourcesServerConfig, SimpleResourcesServer
from nemo_gym.server_utils import raise_for_status, request


class RewardqConfig(BaseResourcesServerConfig):
    url: str
    timeout: float


class Rewardq(SimpleResourcesServer):
    ray_enabled = False
    config: RewardqConfig

    async def verify(self, incoming: Request) -> Response:
        async with asyncio.timeout(self.config.timeout):  # Gym's client would try a dead server for ever
            reply = await request("POST", self.config.url, json=await incoming.json())
            await raise_for_status(reply)
            return Response(await reply.read(), media_type="application/json")


if __name__ == "__main__":
    Rewardq.run_webserver()
