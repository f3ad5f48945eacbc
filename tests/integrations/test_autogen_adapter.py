import asyncio

import pytest
from autogen_agentchat.agents import CodeExecutorAgent
from autogen_core import CancellationToken
from autogen_core.code_executor import CodeBlock
from autogen_ext.models.replay import ReplayChatCompletionClient

from stockade.integrations.autogen import StockadeCodeExecutor

pytestmark = pytest.mark.anyio


async def run(executor, *blocks):
    result = await executor.execute_code_blocks(
        [CodeBlock(*one) for one in blocks], CancellationToken()
    )
    return result.exit_code, result.output


@pytest.mark.filterwarnings("ignore:No approval function")
async def test_an_agent_recovers_from_a_denial(bank):
    replies = [
        "```python\nprint(pay(to='bob', amount=500))\n```",
        '{"retry": true, "reason": "It was too much."}',
        "```python\nprint(pay(to='bob', amount=100))\n```",
        "Done.",
    ]
    facts = {"vision": False, "function_calling": False, "json_output": True, "family": "unknown"}
    model = ReplayChatCompletionClient(replies, {**facts, "structured_output": True})
    async with StockadeCodeExecutor(bank.policy, tools=[bank.pay]) as executor:
        agent = CodeExecutorAgent("payer", executor, model_client=model, max_retries_on_error=1)
        assert (await agent.run(task="Pay Bob.")).messages[-1].content == "Done."
        bank.check(executor.sandbox.events())
    seen = [bank.next_amount(call["messages"]) for call in model.create_calls]
    assert seen == [500, 100, 100, None]


async def test_blocks_run_up_to_the_first_that_fails():
    async with StockadeCodeExecutor() as executor:
        blocks = [("open('f', 'w').write('hi')", ""), ("cat f; exit 3", "sh"), ("print(0)", "py")]
        assert await run(executor, *blocks) == (3, "2\nhi\nSystemExit: exited with code 3")
        assert (await run(executor, ("1", "cobol")))[0] == 1
        await executor.restart()
        assert await run(executor, ("ls", "bash")) == (0, "[no output]")
    async with executor:
        assert await run(executor, ("1", "python")) == (0, "1")


async def test_the_token_cancels_a_run():
    token = CancellationToken()

    async def give_up() -> None:
        token.cancel()

    async with StockadeCodeExecutor(tools=[give_up]) as executor:
        with pytest.raises(asyncio.CancelledError):
            await executor.execute_code_blocks(
                [CodeBlock("x = 1; give_up()\nwhile x: pass", "py")], token
            )
        assert await run(executor, ("x", "python")) == (0, "1")
