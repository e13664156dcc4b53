import json

from support.engine import eventually


def test_an_agent_is_spawned_steered_and_stopped_from_the_command_line(engine, project):
    def laneherd(*args, **how):
        return engine.run(*args, cwd=project.root, **how)

    project.configure(profile={"kind": "claude", "model": "small"})
    project.script(
        """
        if prompt == 'Survey':
            talk.use('make docs')
            talk.answer(130_000)
            talk.message = 'Two beds.\\n  One is wet. ' + sh('laneherd agent stop --all').stdout.strip()
        elif prompt == 'Dig':
            hold()
        """
    )
    assert "Spawned scout." in laneherd("agent", "spawn", "Survey", "--name", "scout").stdout
    request = engine.request(project, "permission")
    assert "is blocked" in laneherd("agent", "result", "scout", code=1).stderr
    assert "Bash(make docs) is now under agents.allow" in laneherd("approve", request["id"], "--always").stdout
    result = laneherd("agent", "result", "scout", "--wait").stdout
    assert result == "Two beds.\n  One is wet. No agent is at work here.\n"
    assert laneherd("context", "scout").stdout == "65% (130,000 of 200,000 tokens), warn\n"
    assert "scout  idle  a, small (from the profile), context 65%" in laneherd("agent", "list").stdout

    assert laneherd("agent", "message", "scout", "Dig").stdout == "Delivered to scout.\n"
    laneherd("agent", "interrupt", "scout")
    assert laneherd("agent", "message", "scout", "Rest", "--wait").stdout == "Done\n"
    assert project.sessions() == [["Survey", "Dig", "Rest"]]
    assert laneherd("agent", "logs", "scout", "--turns", "2").stdout.startswith("> Dig\n\n> Rest")
    assert 'did you mean "scout"' in laneherd("agent", "logs", "scuot", code=1).stderr
    assert "needs a terminal" in laneherd("agent", "attach", "scout", code=1).stderr
    laneherd("agent", "stop", code=2)
    assert "Stopped scout." in laneherd("agent", "stop", "--all").stdout
    eventually(lambda: not engine.get("/agents", directory=str(project.root), everything=False))
    kinds = [json.loads(line)["kind"] for line in laneherd("watch", "--json").stdout.splitlines()]
    assert (kinds.count("agent.finished"), kinds.count("context.warn")) == (2, 1)
