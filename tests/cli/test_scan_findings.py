"""What `stockade scan` finds, and how it ranks it.

All samples are scanned at once. In each, a line that ends in `# high`, `# medium` or `# low` must
have a finding of that level, and no other line may have one.
"""

import json
import re
import subprocess
import textwrap

import pytest

SAMPLES = {
    "a reply of each common client": """
        import os, litellm, ollama
        from langchain_openai import ChatOpenAI
        exec(client.chat.completions.create().choices[0].message.content)  # high
        exec(client.messages.create().content[0].text)  # high
        exec(client.responses.create().output_text)  # high
        eval(gemini.generate_content("sum").text)  # high
        os.system(litellm.completion()["choices"][0]["message"]["content"])  # high
        os.system(ollama.chat().message.content)  # high
        pipeline = prompt | ChatOpenAI()
        exec(pipeline.invoke({}).content)  # high
        exec(model_client.create([]).content)  # high
        exec(ask_gpt("write code"))  # high
    """,
    "aliases": """
        import builtins, importlib, os as system_tools, subprocess as sp
        from os import system as shell
        from subprocess import *
        run_text = exec
        run_text(text)  # medium
        system_tools.popen(text)  # medium
        shell(text)  # medium
        sp.getoutput(text)  # medium
        check_output(text, shell=True)  # medium
        builtins.eval(text)  # medium
        getattr(system_tools, "system")(text)  # medium
        __import__("os").system(text)  # medium
        importlib.import_module("os").system(text)  # medium
    """,
    "only an imported alias": "from os import (\n    system as go,\n)\ngo(text)  # medium",
    "only a name in a string": "import os\ngetattr(os, 'system')(text)  # medium",
    "only a conditional alias": "go = eval if fast else print\ngo(text)  # medium",
    "a name that Python normalises": "ｅｖａｌ(text)  # medium",
    "look-alikes": """
        import ast, platform, re
        code = llm.invoke("x")
        ast.literal_eval(code)
        model.eval()
        session.exec(code)
        re.compile(code)
        platform.system()
        print("eval(code)")  # exec(code)
    """,
    "shadowed names": """
        from mylib import os
        def eval(text): ...
        def use(exec, subprocess):
            code = llm.invoke("x")
            eval(code)
            exec(code)
            os.system(code)
            subprocess.run(code)
    """,
    "shadows that end": """
        class Tree:
            def eval(self, text):
                return eval(text)  # medium
        names = [exec for exec in things]
        exec(text)  # medium
    """,
    "constants": """
        import os, subprocess, sys
        CLEAR = "clear"
        def tidy(count: int, name):
            os.system(CLEAR)  # low
            os.system("cls" if os.name == "nt" else "clear")  # low
            os.system(f"sleep {count}")  # low
            eval("1 + 1")  # low
            subprocess.run(["git", "add", name])  # low
            subprocess.run([sys.executable, "-m", "pip", "install", name])  # low
            subprocess.run("ls -l".split(), shell=False)  # low
    """,
    "what only looks constant": """
        import pathlib
        class Job:
            code = None
            def go(self):
                exec(self.code)  # medium
        settings = {}
        load_into(settings)
        exec(settings["hook"])  # medium
        exec(pathlib.Path("hook.py").read_text())  # medium
    """,
    "a reply that only chooses or counts": """
        import os
        ACTIONS = {"list": "ls", "date": "date"}
        reply = llm.invoke("x")
        os.system(ACTIONS[reply])  # low
        os.system(ACTIONS.get(reply, "true"))  # low
        os.system(f"sleep {int(reply)}")  # low
        reply = "pwd"
        os.system(reply)  # low
    """,
    "what only sounds like asking a model": """
        import os
        os.system(f"notify {model.predict(rows)}")  # medium
        os.system(ModelFactory.create().launcher)  # medium
    """,
    "programs and their arguments": """
        import asyncio, os, shlex, subprocess, sys
        reply = llm.invoke("x")
        subprocess.run(shlex.split(reply))  # high
        subprocess.run([sys.executable, "-u", "-c", reply])  # high
        subprocess.run(["timeout", "5", "/bin/bash", "-lc", reply])  # high
        subprocess.run(["python3"], input=reply)  # high
        subprocess.run([reply], shell=True)  # high
        asyncio.create_subprocess_exec("node", "-e", reply)  # high
        os.execvp("sh", ["sh", "-c", reply])  # high
        os.system("python -c " + shlex.quote(reply))  # high
        os.system(f"echo {reply}")  # high
        os.system(f"echo {shlex.quote(reply)}")  # medium
        subprocess.run(["git", "commit", "-m", reply])  # medium
        subprocess.run(["grep", "-e", reply])  # medium
        subprocess.run(["docker", "run", "python", "python", "-c", reply])  # low
        subprocess.run(["stockade", "exec", "--", "sh", "-c", reply])
        words = ["bash"]
        words.append("-c")
        words += [reply]
        subprocess.run(args=words)  # high
    """,
    "through functions": """
        import re
        def execute(source):
            exec(compile(source, "<model>", "exec"))  # high
        def extract(text):
            return re.search("```(.*)```", text).group(1).strip()
        async def think():
            return await client.messages.create()
        async def main(path):
            execute(extract(await think()))
            exec(extract(open(path).read()))  # medium
    """,
    "through objects": """
        class Base:
            def act(self):
                for step in self.steps:
                    exec(step)  # high
            def plan(self):
                self.steps.append(self.llm.invoke("x"))
            def __init__(self):
                self.steps = []
            def go(self, text):
                eval(text)  # high
        class Derived(Base): ...
        Derived().go(text=llm.invoke("x"))
    """,
    "through loops, branches and globals": """
        latest = "pass"
        def fetch():
            global latest
            latest = llm.invoke("x")
        code = "pass"
        while True:
            exec(code)  # high
            try:
                code = llm.invoke("x")
            except OSError:
                code = "pass"
        exec(latest)  # high
    """,
    "through files": """
        import os, subprocess, tempfile
        def by_name():
            with open("step.py", "w") as file:
                file.write(llm.invoke("x"))
            os.system("python step.py")  # high
            os.system("python other.py")  # low
        def by_path(path):
            path.write_text(llm.invoke("x"))
            subprocess.run(["python", str(path)])  # high
        def temporary():
            with tempfile.NamedTemporaryFile("w") as file:
                file.write(llm.invoke("x"))
                subprocess.run(["bash", file.name])  # high
    """,
    "called for the caller": """
        import asyncio, functools, subprocess, threading
        reply = llm.invoke("x")
        asyncio.to_thread(subprocess.run, reply, shell=True)  # high
        loop.run_in_executor(None, exec, reply)  # high
        threading.Thread(target=exec, args=(reply,))  # high
        shell = functools.partial(subprocess.run, shell=True)
        shell(reply)  # high
        frame["cell"].apply(eval)  # medium
    """,
    "the arguments of tools": """
        import json, os
        from langchain_core.tools import BaseTool, Tool, tool
        @tool
        def calculate(expression: str):
            return eval(expression)  # high
        @server.tool()
        def wait(seconds: int):
            os.system(f"sleep {seconds}")  # low
        class Bash(BaseTool):
            def _run(self, command):
                os.system(command)  # high
        def listed(command):
            os.system(command)  # high
        def unlisted(command):
            os.system(command)  # medium
        Agent(tools=[listed])
        Tool(name="sum", func=lambda text: eval(text))  # high
        Tool(name="sum", func=eval)  # high
        for call in message.tool_calls:
            os.system(json.loads(call.function.arguments)["command"])  # high
    """,
    "evaluators count only with a reply": """
        import sympy
        sympy.sympify(number)
        sympy.sympify(llm.invoke("x"))  # high
    """,
    "langchain": """
        from langchain.agents.middleware import *
        from langchain_community.agent_toolkits.load_tools import load_tools
        from langchain_community.tools import ShellTool as Terminal
        from langchain_experimental import agents, pal_chain, tools
        from mine import PythonREPL
        tools.PythonREPLTool()  # high
        Terminal()  # high
        agents.create_csv_agent(llm, "a.csv")  # high
        pal_chain.PALChain.from_math_prompt(llm)  # high
        load_tools(["wikipedia", "terminal"])  # high
        load_tools(["wikipedia"])
        ShellToolMiddleware()  # high
        ShellToolMiddleware(execution_policy=HostExecutionPolicy())  # high
        ShellToolMiddleware(execution_policy=DockerExecutionPolicy())
        PythonREPL()
        Field(default_factory=Terminal)  # high
        class Mine(tools.PythonAstREPLTool): ...  # high
    """,
    "other frameworks": """
        import autogen, smolagents
        from autogen_ext.code_executors import docker, local
        from swerex.runtime.local import LocalRuntime
        local.LocalCommandLineCodeExecutor()  # high
        docker.DockerCommandLineCodeExecutor()
        autogen.UserProxyAgent("me", code_execution_config={"use_docker": False})  # high
        autogen.UserProxyAgent("me", code_execution_config={"use_docker": True})
        autogen.UserProxyAgent("me", code_execution_config=False)
        smolagents.CodeAgent(tools=[])  # high
        smolagents.CodeAgent(tools=[], executor_type="docker")
        smolagents.CodeAgent(tools=[], executor_type=choice)  # medium
        smolagents.ToolCallingAgent(tools=[])
        LocalRuntime()  # high
    """,
    "the newest syntax": """
        type Text = str
        def first[T](given: T):
            match llm.invoke(t"{given}"):
                case {"code": code}:
                    exec(code)  # high
    """,
    "a long chain of additions": f"exec({'part + ' * 1000}llm.invoke('x'))  # high",
}


@pytest.fixture(scope="module")
def report(executable, tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name, source in SAMPLES.items():
        (folder / f"{name}.py").write_text(textwrap.dedent(source))
    command = [executable, "scan", "--all", "--json"]
    return json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout)


def test_every_sample_is_scanned(report):
    assert (report["scanned"], report["unscanned"]) == (len(SAMPLES), [])


@pytest.mark.parametrize("name", SAMPLES)
def test_the_marked_lines_are_found_and_no_others(report, name):
    lines = enumerate(SAMPLES[name].split("\n"), 1)
    marked = [
        (n, mark[1]) for n, line in lines if (mark := re.search("# (high|medium|low)$", line))
    ]
    found = [one for one in report["findings"] if one["path"] == f"{name}.py"]
    assert sorted((one["line"], one["level"]) for one in found) == marked


def test_what_a_model_feeds_comes_first(report):
    order = [
        (["high", "medium", "low"].index(one["level"]), "source" not in one)
        for one in report["findings"]
    ]
    assert order == sorted(order)
    assert (order[0], order[-1]) == ((0, False), (2, True))
