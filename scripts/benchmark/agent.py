"""A stand-in ACP agent that can resume any session and answers every request at once."""

import json
import sys

GREETING = {
    "protocolVersion": 1,
    "agentCapabilities": {"sessionCapabilities": {"close": {}, "list": {}, "resume": {}}},
    "authMethods": [],
}

if __name__ == "__main__":
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message and "method" in message:
            result = GREETING if message["method"] == "initialize" else {}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
