"""SkyRL's real generator, environments and entry point. A script stands in for its inference engine."""

import asyncio
import json
import sys
import typing
from types import SimpleNamespace

import pytest
import typing_extensions

from rewardq import InvalidInput
from rewardq.trainers import Ungraded
from rewardq.trainers.skyrl import Generator
from tests.trainers.samples import DOUBLES, DOUBLING_JSON, MODEL, NUMBER, UNGRADED

pytestmark = pytest.mark.trainers

UNFINISHED = "Adding them up, we first get 4"


@pytest.fixture(scope="module", autouse=True)
def _skyrl():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(typing, "TypedDict", typing_extensions.TypedDict)  # or SkyRL needs Python 3.12 to be imported
        import skyrl.train.entrypoints.main_base  # noqa: F401


@pytest.fixture(scope="module")
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(MODEL)


class Engine:
    """Gives each trajectory the turns of its script. `UNFINISHED` hits the token limit."""

    def __init__(self, tokenizer, scripts):
        self._tokenizer = tokenizer
        self._scripts = {name: [turns] if isinstance(turns, str) else list(turns) for name, turns in scripts.items()}

    async def generate(self, asked, model=None):
        texts = [self._scripts[name].pop(0) for name in asked.get("session_ids") or self._scripts]
        ending = [self._tokenizer.eos_token_id]
        return {
            "responses": texts,
            "response_ids": [self._tokenizer.encode(text) + ending * (text != UNFINISHED) for text in texts],
            "stop_reasons": ["length" if text == UNFINISHED else "stop" for text in texts],
        }

    async def finish_session(self, session):
        pass


def row(gold, env="gsm8k"):
    prompt = [{"role": "user", "content": "What is $2 + 2$?"}]
    return {"prompt": prompt, "env_class": env, "env_extras": {"reward_spec": {"method": "rule", "ground_truth": gold}}}


def batch_of(tokenizer, groups):
    """SkyRL's input for these rows, and an engine that gives each of them its replies."""
    from skyrl.train.generators.utils import prepare_generator_input

    rows = [its | {"uid": str(at)} for at, (its, _) in enumerate(groups)]
    batch, _ = prepare_generator_input(rows, len(groups[0][1]), {"logprobs": None}, "gsm8k", "train", 7)
    replies = (reply for _, replies in groups for reply in replies)
    return batch, Engine(tokenizer, {one.to_string(): next(replies) for one in batch["trajectory_ids"]})


@pytest.fixture
def generate(tokenizer, url):
    from skyrl.train.config import SkyRLTrainConfig
    from skyrl.train.generators.skyrl_gym_generator import SkyRLGymGenerator
    from skyrl.train.utils.trainer_utils import validate_generator_output

    def run(*groups, settings=(), **options):
        cfg = SkyRLTrainConfig.from_cli_overrides([f"generator.{setting}" for setting in settings])
        batch, engine = batch_of(tokenizer, groups)
        theirs = SkyRLGymGenerator(cfg.generator, cfg.environment.skyrl_gym, engine, tokenizer)
        output = asyncio.run(Generator(theirs, url=url, retries=0, **options).generate(batch, disable_tqdm=True))
        validate_generator_output(len(batch["prompts"]), output, step_wise=cfg.generator.step_wise_trajectories)
        return output

    return run


def totals(output):
    return [sum(reward) if isinstance(reward, list) else reward for reward in output["rewards"]]


@pytest.mark.parametrize("setting", ["batched=false", "batched=true", "use_conversation_multi_turn=false"])
def test_rewards_come_from_rewardq_and_an_ungraded_one_is_masked_with_its_groups_mean(generate, setting):
    output = generate(
        (row("4"), [r"\boxed{4.0}", r"\boxed{2 + 2}", UNFINISHED]),
        (row(DOUBLING_JSON, "lcb"), [DOUBLES, "No.", DOUBLES]),
        (row(NUMBER, "rewardq"), ["1", "1 / 0", UNGRADED]),
        (row(NUMBER, "rewardq"), [UNGRADED] * 3),
        settings=[setting],
    )
    assert totals(output) == [1, 0, 0, 1, 0, 1, 1, 0, 0.5, 0, 0, 0]
    assert list(map(any, output["loss_masks"])) == [True] * 8 + [False] * 4
    assert output["rollout_metrics"]["rewardq/mean/cut_off"] == 1 / 12
    assert output["rollout_metrics"]["generate/avg_tokens_non_zero_rewards"] > 0


def test_the_log_has_each_group_with_its_step_and_skyrl_averages_our_metrics(generate, tmp_path):
    from skyrl.train.generators.utils import concatenate_generator_outputs

    outputs = [generate((row("4"), ["4", text]), log=tmp_path) for text in "45"]
    assert concatenate_generator_outputs(outputs)["rollout_metrics"]["rewardq/mean/verdict/correct"] == 0.75
    assert [notes["rewardq"]["verdict"] for notes in outputs[1]["env_metrics"]] == ["correct", "wrong"]
    lines = [json.loads(line) for path in tmp_path.iterdir() for line in path.read_text().splitlines()]
    assert [(line["step"], line["completions"]) for line in lines] == [(7, ["4", "4"]), (7, ["4", "5"])]


def test_a_template_that_opens_the_reasoning_is_seen(generate, tokenizer, monkeypatch):
    template = tokenizer.chat_template + "{% if add_generation_prompt %}<think>{% endif %}"
    monkeypatch.setattr(tokenizer, "chat_template", template)
    assert totals(generate((row("4"), [r"Maybe \boxed{4}", r"Maybe \boxed{4}."]))) == [0, 0]
    assert totals(generate((row("4"), [r"Hm.</think>\boxed{4}"]))) == [1]


def test_zero_reward_on_non_stop_is_kept_and_counts_in_the_mean(generate):
    group = row({"kind": "math", "gold": "4"}), ["4", UNFINISHED]
    assert totals(generate(group, reward_range=(-1, 1))) == [1, -1]
    assert totals(generate(group, reward_range=(-1, 1), settings=["zero_reward_on_non_stop=true"])) == [1, 0]


@pytest.fixture
def _oracle():
    """An environment that answers a first turn with the right answer, and pays 5 for every turn."""
    from skyrl_gym.envs.base_text_env import BaseTextEnv
    from skyrl_gym.envs.registration import deregister, register

    class Oracle(BaseTextEnv):
        def __init__(self, **_):
            super().__init__()

        def step(self, action):
            self.turns += 1
            told = [{"role": "user", "content": r"\boxed{4}"}] * (self.turns == 1)
            return {"observations": told, "reward": 5.0, "done": not told, "metadata": {}}

    register("oracle", Oracle)
    yield
    deregister("oracle")


@pytest.mark.usefixtures("_oracle")
@pytest.mark.parametrize(
    ("setting", "graded", "kept"),
    [
        ("use_conversation_multi_turn=true", [1, 0], [10, 10]),
        ("use_conversation_multi_turn=false", [1, 0], [10, 10]),
        ("step_wise_trajectories=true", [0, 1, 0, 0], [5, 5, 5, 5]),
    ],
)
def test_an_environment_with_tools_runs_and_is_graded_only_if_it_is_named(generate, setting, graded, kept):
    group = row("4", "oracle"), [["Tell me.", r"\boxed{4}"], ["Tell me.", "Thanks."]]
    assert totals(generate(group, settings=[setting, "max_turns=2"], envs=["oracle"])) == graded
    assert totals(generate(group, settings=[setting, "max_turns=2"])) == kept


@pytest.mark.usefixtures("_oracle")
def test_the_filter_of_overlong_replies_does_not_hide_what_a_tool_said(generate):
    group = row("4", "oracle"), [["Tell me.", UNFINISHED], ["Tell me.", "4"]]
    settings = ["apply_overlong_filtering=true", "use_conversation_multi_turn=false", "max_turns=2"]
    output = generate(group, settings=settings, envs=["oracle"])
    assert (totals(output), list(map(any, output["loss_masks"]))) == ([0, 1], [False, True])


def test_mistakes_are_errors(generate):
    with pytest.raises(Ungraded):
        generate((row(NUMBER), ["1", UNGRADED]), on_ungraded="raise")
    with pytest.raises(InvalidInput, match="row 1 of the dataset"):
        generate((row("4"), ["4"]), (row({"kind": "nothing"}), ["4"]))
    with pytest.raises(InvalidInput, match="'serch'"):
        generate((row("4"), ["4"]), envs=["serch"])


def test_one_argument_gives_skyrls_own_command_our_generator(tokenizer, url, monkeypatch):
    """Ray is left out, and so is the training, which needs a GPU."""
    import ray
    from skyrl.train.entrypoints import main_base

    batch, engine = batch_of(tokenizer, [(row("4"), [r"\boxed{4}", "4"])])
    outputs = []

    def set_up(self, cfg):
        self.cfg = cfg

    def run(self):
        outputs.append(asyncio.run(self.get_generator(self.cfg, tokenizer, engine).generate(batch)))

    def as_task(function):
        def call(*arguments):
            there, given = ray.cloudpickle.loads(ray.cloudpickle.dumps((function, arguments)))
            monkeypatch.delenv("REWARDQ_URL")
            return there(*given)

        return SimpleNamespace(remote=call)

    monkeypatch.setattr(main_base.BasePPOExp, "__init__", set_up)
    monkeypatch.setattr(main_base.BasePPOExp, "run", run)
    monkeypatch.setattr(main_base, "initialize_ray", lambda cfg: None)
    monkeypatch.setattr(ray, "remote", lambda **_: as_task)
    monkeypatch.setattr(ray, "get", lambda result: result)
    monkeypatch.setenv("REWARDQ_URL", url)
    command = ["main_base", "trainer.override_entrypoint=rewardq.trainers.skyrl", "trainer.logger=console"]
    monkeypatch.setattr(sys, "argv", [*command, "rewardq.math.answer=boxed", "rewardq.reward_range=[-1,1]"])
    main_base.main()
    assert list(map(totals, outputs)) == [[1, -1]]
    monkeypatch.setattr(sys, "argv", [*command, "rewardq.answr=boxed"])
    with pytest.raises(InvalidInput, match="did you mean `answer`"):
        main_base.main()
