"""Run the rows of rows.json through NeMo Gym's own agent and the example's server, into outcome.json.

It runs in Gym's environment, and takes Gym's overrides as arguments. The servers are started as `gym env start` starts
them, but without Ray or new environments. The model is a script: a request's metadata has its response at each step.
"""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import nemo_gym
from aiohttp import web
from nemo_gym import global_config as gym
from nemo_gym.server_utils import ServerClient, get_response_json
from omegaconf import OmegaConf

EXAMPLE = Path(__file__).parents[2] / "examples/nemo_gym"
AGENT = "mcqa_simple_agent"
SERVERS = {
    "rewardq": EXAMPLE / "resources_servers/rewardq",
    AGENT: Path(nemo_gym.__file__).parents[1] / "responses_api_agents/simple_agent",
}


async def scripted(request):
    asked = await request.json()
    steps = json.loads(asked["metadata"]["steps"])
    step = steps[sum(item.get("type") == "function_call_output" for item in asked["input"])]
    constant = {"id": "r", "created_at": 0, "model": "m", "object": "response", "tool_choice": "auto", "tools": []}
    return web.json_response(constant | {"parallel_tool_calls": True} | step)


async def main(rows):
    settings = OmegaConf.merge(
        gym.GlobalConfigDictParserConfig.NO_MODEL_GLOBAL_CONFIG_DICT, {"default_host": "127.0.0.1"}
    )
    config = gym.get_global_config_dict(gym.GlobalConfigDictParserConfig(initial_global_config_dict=settings))
    client = ServerClient(head_server_config=ServerClient.load_head_server_config(), global_config_dict=config)
    model = web.Application()
    model.router.add_post("/v1/responses", scripted)
    await (runner := web.AppRunner(model)).setup()
    await web.TCPSite(runner, "127.0.0.1", gym.get_first_server_config_dict(config, "policy_model").port).start()
    with ExitStack() as stack:
        processes = {name: start(stack, name, config) for name in SERVERS}
        while any(client.poll_for_status(name) != "success" for name in SERVERS):
            assert all(process.poll() is None for process in processes.values())
            await asyncio.sleep(0.2)
        results = []
        for number, row in enumerate(rows):
            reply = await client.post(AGENT, "/run", json=row)
            results.append(await get_response_json(reply) | {"_ng_task_index": number, "_ng_rollout_index": 0})
        reply = await client.post(AGENT, "/aggregate_metrics", json={"verify_responses": results})
        return {"results": results, "metrics": (await get_response_json(reply))["agent_metrics"]}


def start(stack, name, config):
    variables = {
        gym.NEMO_GYM_CONFIG_DICT_ENV_VAR_NAME: OmegaConf.to_yaml(config, resolve=True),
        gym.NEMO_GYM_CONFIG_PATH_ENV_VAR_NAME: name,
    }
    process = stack.enter_context(
        subprocess.Popen([sys.executable, SERVERS[name] / "app.py"], env=os.environ | variables)
    )
    stack.callback(process.terminate)
    return process


if __name__ == "__main__":
    Path("outcome.json").write_text(json.dumps(asyncio.run(main(json.loads(Path("rows.json").read_text())))))
