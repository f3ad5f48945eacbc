import io
import json
from pathlib import Path

import anthropic
import openai
import pytest
from agents import Agent, RunConfig, Runner
from agents.sandbox import LocalSnapshotSpec, Manifest, SandboxAgent, SandboxRunConfig, errors
from agents.sandbox.capabilities import Shell
from agents.sandbox.entries import File
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import TypeAdapter

from stockade.integrations import CodeTool
from stockade.integrations.openai_agents import StockadeSandboxClient, code_tool

pytestmark = pytest.mark.anyio


def scripted(name, argument, template):
    calls = [
        [function_call(name, {argument: template.format(amount)}, call_id=str(amount))]
        for amount in (500, 100)
    ]
    return ScriptedModel([*calls, [assistant_message("Done.")]])


def check(bank, model, events):
    assert [bank.next_amount(call.input) for call in model.calls] == [500, 100, None]
    bank.check(events)


async def test_an_agent_recovers_from_a_denial(bank):
    events, model = [], scripted("run_code", "code", "pay(to='bob', amount={})")
    tool = code_tool(bank.policy, tools=[bank.pay], on_event=events.append)
    result = await Runner.run(Agent("payer", model=model, tools=[tool]), "Pay Bob.")
    assert result.final_output == "Done."
    check(bank, model, events)


async def test_a_sandbox_agent_recovers_from_a_denial(bank, tmp_path):
    events, model = [], scripted("exec_command", "cmd", "tool pay --to $(cat payee) --amount {}")
    client = StockadeSandboxClient(bank.policy, tools=[bank.pay], on_event=events.append)
    manifest = Manifest(entries={"payee": File(content=b"bob")})
    agent = SandboxAgent("payer", model=model, capabilities=[Shell()], default_manifest=manifest)
    config = SandboxRunConfig(client=client, snapshot=LocalSnapshotSpec(base_path=tmp_path))
    result = await Runner.run(agent, "Pay Bob.", run_config=RunConfig(sandbox=config))
    assert result.final_output == "Done."
    check(bank, model, events)
    assert events[-1]["event"] == "sandbox.close"


async def test_a_session_is_resumed_from_its_snapshot(tmp_path):
    client = StockadeSandboxClient()
    manifest = Manifest(environment={"value": {"WORD": "a b"}})
    session = await client.create(snapshot=LocalSnapshotSpec(base_path=tmp_path), manifest=manifest)
    async with session:
        await session.write(Path("deep/data"), io.BytesIO(b"\0\xff"))
        assert (await session.exec('printf %s "$WORD" > word')).ok()
    assert not await session.running()
    payload = json.loads(json.dumps(client.serialize_session_state(session.state)))
    async with await client.resume(client.deserialize_session_state(payload)) as again:
        assert (await again.read(Path("deep/data"))).read() == b"\0\xff"
        assert (await again.exec("cat", "word", shell=False)).stdout == b"a b"
        with pytest.raises(errors.WorkspaceReadNotFoundError):
            await again.read(Path("absent"))
        with pytest.raises(errors.ExecTimeoutError):
            await again.exec("sleep 60", timeout=0.5)


@pytest.mark.parametrize(
    ("method", "shape"),
    [
        ("for_anthropic", anthropic.types.ToolParam),
        ("for_openai", openai.types.responses.FunctionToolParam),
        ("for_openai_chat", openai.types.chat.ChatCompletionFunctionToolParam),
    ],
)
def test_a_plain_definition_fits_its_api(bank, method, shape):
    with CodeTool(bank.policy, tools=[bank.pay]) as tool:
        definition = getattr(tool, method)()
        assert TypeAdapter(shape).validate_python(definition).keys() == definition.keys()
        assert "async def pay(to: str, amount: int)" in json.dumps(definition)
