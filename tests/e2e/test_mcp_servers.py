"""The MCP servers in every assistant's settings are found, whichever program the session runs."""

import json

from tests import mcp_peer


def entry(*words, **more):
    return {"command": "python3", "args": ["mcp_peer.py", *words], **more}


def servers(**entries):
    return json.dumps({"mcpServers": entries})


def test_namesakes_and_broken_files_are_told(box):
    box.commit(mcp_peer.files(db=[*mcp_peer.COMMAND, "theirs"]))
    box.write({".claude.json": servers(db=entry("mine")), ".codex/config.toml": "[mcp_servers"}, box.home)
    said = box.sh(f"echo '{servers(db=entry('later'))}' >~/.claude.json; env true").stderr
    notices = "\n".join(event["message"] for event in box.events("notice"))
    assert notices.count("is called db@") == 2, said
    assert notices.count(".codex/config.toml are not checked until you correct it") == 1
