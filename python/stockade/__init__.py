"""A sandbox for code that AI agents write.

with stockade.Sandbox("policy.toml", tools=[transfer_money]) as box:
    result = box.run("await transfer_money(to='bob', amount=50)")
"""

from ._async_sandbox import AsyncSandbox
from ._calls import ApprovalRequest
from ._errors import InvalidInput, PolicyError, ServerBusy, StockadeError, TierUnavailable
from ._files import AsyncFiles, Files
from ._policy import Policy
from ._process import AsyncProcess, Process
from ._process_steps import Output
from ._result import Denial, Display, Figure, Result, RunError, ToolCall, Usage
from ._sandbox import Sandbox, run
from ._sandbox_tool import SandboxTool, create_sandbox_tool
from ._tool import Tool
from ._values import Opaque

__version__ = "0.1.0"

__all__ = [
    "ApprovalRequest",
    "AsyncFiles",
    "AsyncProcess",
    "AsyncSandbox",
    "Denial",
    "Display",
    "Figure",
    "Files",
    "InvalidInput",
    "Opaque",
    "Output",
    "Policy",
    "PolicyError",
    "Process",
    "Result",
    "RunError",
    "Sandbox",
    "SandboxTool",
    "ServerBusy",
    "StockadeError",
    "TierUnavailable",
    "Tool",
    "ToolCall",
    "Usage",
    "create_sandbox_tool",
    "run",
]
