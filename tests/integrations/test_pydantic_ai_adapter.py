import pytest
from pydantic_ai import Agent, RunContext
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.workspaces import WorkspaceOutputLimitError, conformance

from stockade.integrations.pydantic_ai import StockadeWorkspace, code_tool


def scripted(name, argument, write):
    def reply(messages, info):
        text = write(messages)
        return ModelResponse([ToolCallPart(name, {argument: text}) if text else TextPart("Done.")])

    return FunctionModel(reply)


@pytest.mark.anyio
async def test_an_agent_recovers_from_a_denial(bank):
    events = []
    tool = code_tool(bank.policy, tools=[bank.pay], on_event=events.append)
    agent = Agent(scripted("run_code", "code", bank.next_code), tools=[tool])
    assert (await agent.run("Pay Bob.")).output == "Done."
    bank.check(events)


@pytest.mark.anyio
async def test_an_agent_in_a_workspace_recovers_from_a_denial(bank):
    async def shell(context: RunContext, command: str) -> str:
        return repr(await context.workspace.run(command, shell=True))

    workspace = StockadeWorkspace(bank.policy, tools=[bank.pay])
    agent = Agent(scripted("shell", "command", bank.next_command), tools=[shell])
    assert (await agent.run("Pay Bob.", workspace=workspace)).output == "Done."
    bank.check(workspace.sandbox.events())


@pytest.mark.anyio
async def test_output_that_was_cut_is_an_error():
    workspace = StockadeWorkspace({"limits": {"output": "1KiB"}})
    with pytest.raises(WorkspaceOutputLimitError):
        await workspace.run(["seq", "1000"])


class TestWorkspace(conformance.WorkspaceBackendSuite):
    @pytest.fixture
    def backend(self):
        workspace = StockadeWorkspace()
        yield workspace
        workspace.close()

    @pytest.fixture
    def fresh_backend(self):
        return StockadeWorkspace

    @pytest.fixture
    def attach_backend(self):
        return lambda ref: StockadeWorkspace(ref=ref)

    @pytest.fixture
    def destroy_environment(self):
        async def destroy(workspace):
            workspace.close()

        return destroy
