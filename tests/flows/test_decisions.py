from support.project import plan_text


def test_a_design_is_shown_and_the_merge_is_approved_under_a_delegation(engine, project):
    def laneherd(*args, **how):
        return engine.run(*args, cwd=project.root, **how)

    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    project.script(
        """
        Path('card.gif').write_bytes(b'GIF89a')
        shown = sh('laneherd show-owner "The card" --attach card.gif --attach https://example.com --choices "Red|Blue"')
        write('heard', shown.stdout + sh('laneherd delegate me --scope merge --for 1h').stderr)
        build()
        """
    )
    laneherd("start")
    shown = engine.request(project, "question")
    inbox = laneherd("inbox").stdout
    assert f"Attached: {engine.home.path}/attachments/card-" in inbox and "Attached: https://example.com\n" in inbox
    laneherd("answer", shown["id"], "Blue", "--as", "jo", "--relay", "blue it is")

    merge = engine.request(project)
    laneherd("delegate", "jo", "--scope", "merge", code=2)
    granted = engine.json("delegate", "jo", "--scope", "merge,gate", "--for", "8h", cwd=project.root)
    assert laneherd("delegate").stdout.endswith(": merge, gate\n")

    with engine.spawn("show-owner", "The logo", "--as", "jo", cwd=project.root) as waiting:
        try:
            laneherd("approve", merge["id"], "--as", "jo")
            logo = engine.request(project)
            assert "the owner's already" in laneherd("escalate", logo["id"], "--reason", "taste", code=1).stderr
            laneherd("reject", logo["id"], "--reason", "too loud")
            assert waiting.communicate(timeout=120)[0] == "The owner asks for changes: too loud\n"
        finally:
            waiting.kill()
    engine.finish(project)
    assert project.on_main("heard").startswith("Blue\na lane may not grant a delegation")
    assert "| The card → Blue | Owner, relayed by coordinator jo, " in project.on_main("PLAN.md")
    listed = laneherd("decisions", "--by", "jo", "--since", "1h").stdout
    assert f"delegation {granted['id']}  {merge['head'][:8]}" in listed and "relayed: blue it is" in listed
    laneherd("delegate", "--revoke", granted["id"])
    assert engine.json("delegate", cwd=project.root) == []
