"""Answers each message in a sandbox of its own. Messages are JSON lines on stdin: {"conversation", "text"}."""

import json
import subprocess
import sys
import tempfile

ANSWER = ["/usr/bin/python3", "-I", "/opt/message-bot/answer.py"]


def answer(policy: str, conversation: str, text: str) -> str:
    # The result's file has no name, so the sandbox cannot reach it.
    with tempfile.TemporaryFile() as result_file:
        descriptor = result_file.fileno()
        options = [f"--policy={policy}", f"--label=conversation={conversation}", f"--result=/dev/fd/{descriptor}"]
        ran = subprocess.run(
            ["cordon", "run", *options, "--", *ANSWER],
            input=text.encode(),
            stdout=subprocess.PIPE,
            pass_fds=[descriptor],
            cwd="/",
            check=False,
        )
        result = json.load(result_file)
    if "error" in result:
        raise RuntimeError(result["error"])
    if result["killed"]:
        return f"I was stopped ({result['reason']})."
    return ran.stdout.decode(errors="replace") if result["status"] == 0 else "Something went wrong."


if __name__ == "__main__":
    for line in sys.stdin:
        message = json.loads(line)
        print(json.dumps(answer(sys.argv[1], message["conversation"], message["text"])), flush=True)
