"""Adapters for agent frameworks. Each module here imports its framework, and this one none."""

from ._code_tool import CodeTool
from ._core import MissingExtra

__all__ = ["CodeTool", "MissingExtra"]
