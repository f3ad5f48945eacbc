import os

import pytest
from smolagents import ChatMessage, CodeAgent, Model, tool

import stockade
from stockade.integrations.smolagents import StockadeExecutor


class Scripted(Model):
    def __init__(self, write):
        super().__init__()
        self.write = write

    def generate(self, messages, **options):
        return ChatMessage("assistant", f"<code>\n{self.write(messages[2:])}\n</code>")


def agent_for(write, tools=(), policy=None, **options):
    executor = StockadeExecutor(policy)
    return CodeAgent(
        tools, Scripted(write), executor=executor, verbosity_level=-1, max_steps=4, **options
    )


def in_turn(*codes):
    remaining = iter(codes)
    return lambda _: next(remaining)


def test_an_agent_recovers_from_a_denial_and_its_tools_stay_on_the_host(bank):
    @tool
    def pay(to: str, amount: int = 500) -> str:
        """Sends money.

        Args:
            to: The payee.
            amount: In dollars.
        """
        return f"{bank.pay(to, amount)} from {os.getpid()}"

    def write(messages):
        code = bank.next_code(messages)
        return code.replace(", amount=500", "") if code else "final_answer({'paid': 2**70})\n1 / 0"

    with agent_for(write, [pay], bank.policy) as agent:
        assert agent.run("Pay Bob.") == {"paid": 2**70}
        bank.check(agent.python_executor.sandbox.events())
        assert f"from {os.getpid()}" in agent.memory.steps[2].observations


def test_variables_and_the_answer_survive_a_move_to_linux():
    steps = in_turn("n += 1", "import subprocess\ntry: final_answer(answer=n)\nexcept Exception: 0")
    with agent_for(steps) as agent:
        assert agent.run("Count.", additional_args={"n": 4}) == 5
        assert agent.python_executor.sandbox.run("1").tier == "process"


def test_an_exit_and_a_lost_interpreter_are_errors_of_one_step():
    steps = in_turn("raise SystemExit(86)", "10**10**9", "final_answer('done')")
    with agent_for(steps, policy={"limits": {"timeout": "2s"}}) as agent:
        assert agent.run("Stumble.") == "done"
        assert [step.error is not None for step in agent.memory.steps[1:]] == [True, True, False]


def test_a_managed_agent_is_a_tool():
    helper = agent_for(in_turn("final_answer('forty-two')"), name="helper", description="Helps.")
    with agent_for(in_turn("final_answer(helper(task='Go.'))"), managed_agents=[helper]) as agent:
        assert "forty-two" in agent.run("Delegate.")


def test_a_variable_that_cannot_cross_stops_the_agent_at_once():
    with agent_for(in_turn()) as agent, pytest.raises(stockade.InvalidInput, match="handle"):
        agent.run("Go.", additional_args={"handle": object()})
