import asyncio

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_tests import integration_tests, unit_tests
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from stockade.integrations.deepagents import StockadeBackend, sandbox_backend
from stockade.integrations.langchain import StockadeTool

QUESTION = {"messages": [("user", "Pay Bob.")]}


def scripted(name, argument, write):
    class Model(BaseChatModel):
        @property
        def _llm_type(self):
            return "scripted"

        def bind_tools(self, tools, **options):
            return self

        def _generate(self, messages, *rest, **options):
            text = write([message.content for message in messages if message.type == "tool"])
            calls = [{"name": name, "args": {argument: text}, "id": str(len(messages))}]
            message = AIMessage("", tool_calls=calls) if text else AIMessage("Done.")
            return ChatResult(generations=[ChatGeneration(message=message)])

    return Model()


def test_an_agent_recovers_from_a_denial(bank):
    code = StockadeTool(bank.policy, tools=[tool(bank.pay)])
    described = convert_to_openai_tool(code)["function"]
    assert "async def pay(to: str, amount: int) -> str:" in described["description"]
    agent = create_agent(scripted("run_code", "code", bank.next_code), [code])
    assert agent.invoke(QUESTION)["messages"][-1].content == "Done."
    bank.check(code.sandbox.events())


def test_an_awaited_graph_recovers_from_a_denial(bank):
    code = StockadeTool(bank.policy, tools=[bank.pay])
    model = scripted("run_code", "code", bank.next_code)
    graph = StateGraph(MessagesState)
    graph.add_node("model", lambda state: {"messages": [model.invoke(state["messages"])]})
    graph.add_node("tools", ToolNode([code]))
    graph.add_edge(START, "model").add_edge("tools", "model")
    graph.add_conditional_edges("model", tools_condition)
    assert asyncio.run(graph.compile().ainvoke(QUESTION))["messages"][-1].content == "Done."
    bank.check(code.sandbox.events())


@pytest.mark.parametrize("awaited", [False, True])
def test_a_deep_agent_recovers_from_a_denial(bank, awaited):
    with StockadeBackend(bank.policy, tools=[bank.pay]) as backend:
        agent = create_deep_agent(
            scripted("execute", "command", bank.next_command), backend=backend
        )
        state = asyncio.run(agent.ainvoke(QUESTION)) if awaited else agent.invoke(QUESTION)
        assert state["messages"][-1].content == "Done."
        bank.check(backend.sandbox.events())
        assert backend.id == backend.sandbox.events()[0]["sandbox"]


def test_a_long_result_stays_in_the_sandbox():
    model = scripted("execute", "command", lambda results: None if results else "seq 60000")
    backend = sandbox_backend()
    messages = create_deep_agent(model, backend=backend).invoke(QUESTION)["messages"]
    assert len(messages[-2].content) < 5000
    assert backend.default.sandbox.files.list("/tmp/large_tool_results")


class ToolUnderTest:
    tool_constructor = StockadeTool

    @property
    def tool_invoke_params_example(self):
        return {"code": "6 * 7"}


class TestToolUnit(ToolUnderTest, unit_tests.ToolsUnitTests):
    pass


@pytest.mark.anyio
class TestToolIntegration(ToolUnderTest, integration_tests.ToolsIntegrationTests):
    pass


RELATIVE = "it wants relative paths from the glob that deepagents gives every sandbox"
EXPECTED_FAILURES = {
    "test_glob": RELATIVE,
    "test_glob_basic_pattern": RELATIVE,
    "test_glob_hidden_files_explicitly": RELATIVE,
    "test_glob_with_character_class": RELATIVE,
    "test_glob_with_question_mark": RELATIVE,
    "test_glob_with_directories": "deepagents' glob lists no folders",
    "test_write_existing_file_fails": "deepagents' write replaces a file",
}


@pytest.mark.anyio
class TestBackend(integration_tests.SandboxIntegrationTests):
    @pytest.fixture(autouse=True)
    def expect_failures(self, request):
        if reason := EXPECTED_FAILURES.get(request.node.originalname):
            request.applymarker(
                pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True)
            )

    @pytest.fixture(scope="class")
    def sandbox(self):
        with StockadeBackend() as backend:
            yield backend
