"""Just enough of Claude Code's headless dialogue for a scripted agent to have a session, dialogs and a context."""

import json
import sys


class Talk:
    def __init__(self, stage):
        options = dict(word.partition("=")[::2] for word in sys.argv[2:])
        self.model, self.message, self._asked = options.get("--model", "usual"), "Done", 0
        resumed = options.get("--resume")
        self.history = json.loads((stage / resumed).read_text()) if resumed else []
        fresh = f"session-{len(list(stage.glob('session-*')))}"
        self.session = resumed if resumed and "--fork-session" not in options else fresh
        self.cost = None
        """Of this turn. Set it to have one stated."""
        while (first := self._hear())["type"] != "user":
            if first["request_id"] == "usage":
                self._say(type="control_response", response={"response": {"session": {"model_usage": {}}}})
        self.prompt = first["message"]["content"]
        (stage / self.session).write_text(json.dumps([*self.history, self.prompt]))
        self._say(type="system", subtype="init", session_id=self.session)
        self.answer()

    def answer(self, tokens=1000):
        self._asked += 1
        message = {"id": str(self._asked), "model": self.model, "content": [], "usage": {"input_tokens": tokens}}
        self._say(type="assistant", session_id=self.session, message=message)

    def use(self, command):
        """Returns the verdict."""
        self._asked += 1
        request = {"subtype": "can_use_tool", "tool_name": "Bash", "input": {"command": command}}
        self._say(type="control_request", request_id=f"r{self._asked}", request=request)
        return self._hear()["response"]["response"]

    def finish(self):
        usage = {"modelUsage": {self.model: {"costUSD": self.cost}}} if self.cost else {}
        self._say(type="result", subtype="success", is_error=False, result=self.message, **usage)

    def _say(self, **event):
        print(json.dumps(event), flush=True)

    def _hear(self):
        return json.loads(sys.stdin.readline())
