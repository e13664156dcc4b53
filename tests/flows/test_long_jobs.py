from support.engine import eventually


def test_jobs_of_the_owner_and_of_an_agent_are_run_from_the_command_line(engine, project):
    def laneherd(*args, **how):
        return engine.run(*args, cwd=project.root, env={"DEPLOY_KEY": "hush-hush", "OTHER": "unseen-key"}, **how)

    project.pipeline(
        """
        steps:
          - {uses: agent.prompt, with: {prompt: Dig}, env: {KEY: '${{ secrets.DEPLOY_KEY }}'}}
          - {run: 'true', env: {ELSE: '${{ secrets.OTHER }}'}}
        """,
        "dig",
    )
    project.script(
        """
        if prompt == 'Dig':
            sh('''laneherd job start --name dig -- sh -c 'echo "2/2 $KEY [$OTHER]"' ''')
        """
    )
    launcher = engine.home.path / "bin" / "laneherd"
    assert "(spy). Next:" in laneherd("job", "start", "--name", "spy", "--", launcher, "inbox", "--json").stdout
    laneherd("run", "dig", "--wait")
    assert "(dig) at 2/2 has succeeded. The end of its output, quoted:\n> 2/2 *** []\n" in project.prompts()[1]
    eventually(lambda: engine.json("job", "status", "spy", cwd=project.root)["ended"])
    assert [line.split()[1:4] for line in laneherd("job", "status").stdout.splitlines()[1:]] == [
        ["spy", "failed", "with"],
        ["dig", "succeeded", "2/2"],
    ]
    assert "the credential is missing" in laneherd("job", "logs", "spy").stdout
    assert engine.json("job", "stop", "dig", "--as", "ada", cwd=project.root)["state"] == "succeeded"
    assert "is not a duration" in laneherd("job", "start", "--stall-after", "soon", "true", code=2).stderr
