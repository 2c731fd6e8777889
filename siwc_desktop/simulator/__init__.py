"""A loopback stand-in for OpenAI. It imports nothing else of ours, so it cannot share a mistake."""

from siwc_desktop.simulator import faults
from siwc_desktop.simulator.accounts import ACCOUNTS
from siwc_desktop.simulator.consent import Page, approve, deny
from siwc_desktop.simulator.faults import Fault
from siwc_desktop.simulator.gate import Gate
from siwc_desktop.simulator.records import Record
from siwc_desktop.simulator.script import (
    Completed,
    Drop,
    Eof,
    Event,
    Failed,
    Incomplete,
    Pause,
    Raw,
    Reasoning,
    Refusal,
    Reply,
    Text,
    ToolCall,
    Usage,
    WebSearch,
)
from siwc_desktop.simulator.server import Simulator
from siwc_desktop.simulator.tokens import Tamper

__all__ = [
    "ACCOUNTS",
    "Completed",
    "Drop",
    "Eof",
    "Event",
    "Failed",
    "Fault",
    "Gate",
    "Incomplete",
    "Page",
    "Pause",
    "Raw",
    "Reasoning",
    "Record",
    "Refusal",
    "Reply",
    "Simulator",
    "Tamper",
    "Text",
    "ToolCall",
    "Usage",
    "WebSearch",
    "approve",
    "deny",
    "faults",
]
