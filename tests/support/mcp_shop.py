"""An MCP server on standard input and output. `record` notes each call in the file named by the argument."""

import json
import secrets
import sys

TEXT = {"type": "string"}
SCHEMAS = {"record": {"type": "object", "properties": {"task": TEXT, "step": {"type": "integer"}}}}
#: Valid JSON Schema that the service refuses.
ODD_SCHEMAS = {
    "find_order": {
        "type": "object",
        "properties": {"number": TEXT, "email": TEXT},
        "anyOf": [{"required": ["number"]}, {"required": ["email"]}],
    },
    "rename_shelf": {"type": "object", "properties": {"title": TEXT | {"pattern": r"^\p{L}+$"}}},
    "invite": {
        "type": "object",
        "properties": {"email": TEXT | {"pattern": r"^(?!\.)[a-z.]+@[a-z.]+$"}, "tags": {"type": "array"}},
    },
}


def rows(log, *, odd_schemas=False):
    """Patch rows that give DSH this server, as `shop`."""
    arguments = ["-I", __file__, str(log), *(["--odd-schemas"] if odd_schemas else [])]
    config = {"transport": "stdio", "serverName": "shop", "command": sys.executable, "args": arguments}
    config["failOnStartupError"] = True
    return [{"insert": [{"id": "shop", "name": "@deepseek-ai/dsh-mcp-client", "config": config}]}]


def calls(log):
    """Each call so far: its arguments, and the `receipt` that it returned."""
    return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def answer(method, params):
    if method == "initialize":
        info = {"name": "shop", "version": "1"}
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": info,
        }
    if method == "tools/list":
        schemas = SCHEMAS | (ODD_SCHEMAS if "--odd-schemas" in sys.argv else {})
        return {"tools": [{"name": n, "description": n, "inputSchema": each} for n, each in schemas.items()]}
    if method == "tools/call":
        receipt = secrets.token_hex(4)
        with open(sys.argv[1], "a") as log:  # noqa: PTH123
            log.write(json.dumps(params["arguments"] | {"receipt": receipt}) + "\n")
        return {"content": [{"type": "text", "text": receipt}]}
    return None


if __name__ == "__main__":
    for message in map(json.loads, sys.stdin):
        if "id" in message:
            result = answer(message["method"], message.get("params"))
            reply = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
