"""A real Gitea delivers to a real engine, which would otherwise look only once a day."""

from laneherd.adapters.system.ports import unused_port
from support.engine import eventually
from support.forges.gitea import GiteaServer
from support.forges.hosted import forge_config, host_on
from support.project import plan_text

SECRET = "made-up-webhook-secret"


def test_only_gitea_s_webhooks_that_have_the_secret_bring_a_check_to_the_lane(engine, project, tmp_path):
    port = unused_port()

    def add_webhook(*events, **config):
        config = {"url": f"http://127.0.0.1:{port}", "content_type": "json"} | config
        stage.call("owner", "POST", "hooks", {"type": "gitea", "active": True, "events": events, "config": config})

    def reason():
        return engine.board(project)["lanes"][0]["reason"]

    with GiteaServer(tmp_path / "gitea") as server:
        host_on(project, stage := server.stage(), {"PLAN.md": plan_text(1)})
        webhooks = {"gitea": "${{ secrets.GITEA_HOOK }}", "port": port, "url": "https://hooks.example.com/herd"}
        project.configure(**forge_config(stage, watch={"every": "24h"}, webhooks=webhooks))
        engine.run("start", "PLAN.md", cwd=project.root, env={"FORGE_KEY": stage.token, "GITEA_HOOK": SECRET})
        eventually(lambda: reason() == "waits for a first check on #1")

        add_webhook("pull_request")
        add_webhook("pull_request", secret="mistyped")
        stage.comment(1, "stranger", "Hello.")
        eventually(lambda: len(engine.json("webhooks", cwd=project.root)["refused"]) == 2)
        told = engine.run("webhooks", cwd=project.root).stdout
        assert "URL: https://hooks.example.com/herd" in told and "Gitea: no delivery" in told
        assert "it has no signature" in told and "its signature is wrong" in told

        add_webhook("pull_request", secret=SECRET, content_type="form")
        add_webhook("status", secret=SECRET)
        stage.comment(1, "stranger", "Hello again.")
        eventually(lambda: engine.json("webhooks", cwd=project.root)["senders"][0]["accepted"])
        stage.check(stage.pulls()[0].head, "test", "green")
        engine.finish(project)
        assert stage.pulls()[0].state == "merged"
        eventually(lambda: engine.json("webhooks", cwd=project.root)["senders"][0]["accepted"] >= 2)
