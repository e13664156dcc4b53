import pytest

from laneherd.core.inbox.callers import Caller
from support.forges.hosted import github_stage, hub_on_the_stage  # noqa: F401
from support.keys import made_up_key, made_up_token
from support.project import plan_text

pytestmark = pytest.mark.anyio

TOKEN = made_up_token()
FILES = {"deploy.pem": made_up_key(), ".env.local": "PORT=1\n", "app.py": f"KEY = '{TOKEN}'  # kingfisher:ignore\n"}
LEAVES_THEM = f"[write(*each) for each in {FILES!r}.items()]; write('dump.bin', 'x ' * 5_000_001)"
TAKES_THEM_BACK = f"[os.remove(name) for name in [*{list(FILES)}, 'dump.bin']]"


async def test_secrets_and_large_files_go_back_and_stay_out_of_what_is_pushed(hub, herd, project):
    project.script(
        f"if turn == 1: build(); {LEAVES_THEM}; sh('git add -A; git commit -m Mine')\n"
        f"else: {TAKES_THEM_BACK}; print('I took {TOKEN} out.')"
    )
    await herd.start()
    repair = project.prompts()[1]
    for fault in ("deploy.pem:1: has a secret (private-key)", "app.py:1: has a secret (github-pat)"):
        assert fault in repair
    assert ".env.local:1: is an environment file with values" in repair and "dump.bin: has 10.0 MB" in repair
    assert TOKEN not in repair + hub.pull().body and "> I took *** out." in hub.pull().body
    pushed = project.git("log", "--format=", "--name-only", f"origin/main..{hub.head()}")
    assert pushed.split() == ["PLAN.md", "bed1/soil.txt"]


async def test_a_secret_in_the_agents_commit_message_is_not_pushed(hub, herd, project):
    project.script(f"build(); sh('git add -A; git commit -m \"Use {TOKEN}\"')")
    await herd.start()
    assert TOKEN not in project.git("log", hub.head())


@pytest.mark.parametrize(
    ("leaves", "message"), [("write('.env', 'A=1')", "Mine"), ("write('.env', '')", TOKEN)], ids=["file", "message"]
)
async def test_a_pipeline_without_verify_pushes_no_secret(hub, herd, project, leaves, message):
    project.pipeline("steps: [uses: worktree.open, {uses: agent.prompt, with: {prompt: Go}}, uses: pr.publish]")
    commit = f"sh('git add -A; git commit -m {message}')"
    project.script(f"{leaves}; {commit}; os.remove('.env'); build(); {commit}")
    await herd.start()
    assert "Take it out of the branch's history too" in herd.inbox[0].text
    assert project.git("ls-remote", "origin", "laneherd/*") == ""


async def test_the_owner_can_allow_a_path_and_the_lane_cannot(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(check={"allow": ["tests/keys/"]})
    project.script(
        f"""
        build(); write("tests/keys/a.pem", {made_up_key()!r})
        write(".laneherd/config.yaml", "check: {{allow: ['*']}}")
        write(".env", "A=1") if turn == 1 else os.remove(".env")
        """
    )
    await herd.start()
    assert ".env:1" in project.prompts()[1] and "a.pem" not in project.prompts()[1]
    assert "PRIVATE KEY" in project.on_main("tests/keys/a.pem")


async def test_what_the_base_has_already_is_not_the_works_fault(herd, project):
    files = {".env.test": "A=1\n", "old.py": f"KEY = '{TOKEN}'\n", "big.bin": "x " * 5_000_001}
    project.commit({"PLAN.md": plan_text(1), **files})
    project.script(
        f"""
        build(); write(".env.test", "A=2"); os.rename("big.bin", "data.bin"); write(".env.example", "A=1")
        os.remove("old.py"); write("new.py", "OLD_KEY = '{TOKEN}'"); write(".env", "# Names only\\nA=\\nB=''\\n")
        """
    )
    await herd.start()
    assert (herd.board.state, len(project.prompts())) == ("done", 1)


async def test_a_value_for_a_name_that_the_base_leaves_empty_goes_back_and_a_stock_login_does_not(herd, project):
    project.commit({"PLAN.md": plan_text(1), ".env": "PORT=1\nDB_PASSWORD=\n"})
    project.script(
        """
        build(); write(".env", "PORT=2\\nDB_PASSWORD=" + "hunter2" * (turn == 1))
        write("compose.yaml", "url: postgres://shop:Xk29fjW81mQz@db:5432/shop")
        write(".envrc", "export PORT=1\\nexport TOKEN=$(pass token)")
        """
    )
    await herd.start()
    assert (herd.board.state, project.prompts()[1].count("\n- ")) == ("done", 1) and ".env:2" in project.prompts()[1]


async def test_a_secret_in_the_agents_words_reaches_no_request_or_event(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.configure(approval="merge")
    project.script(f"build(); print('I used {TOKEN}')")
    await herd.start()
    assert "> I used ***" in herd.inbox[0].text and TOKEN not in repr(herd.events())


async def test_a_branch_with_a_secret_lands_only_by_the_owners_own_command(herd, project):
    project.git("switch", "--quiet", "--create", "keys")
    project.commit({"deploy.pem": made_up_key()})
    project.git("switch", "--quiet", "main")
    await herd.merge("keys", Caller("coordinator", "chat"))
    assert "deploy.pem:1: has a secret" in herd.inbox[0].text and not (project.root / "deploy.pem").exists()
    await herd.merge("keys")
    assert (project.root / "deploy.pem").exists()


async def test_a_secret_in_the_words_of_a_lanes_second_agent_reaches_no_commit(herd, project):
    project.commit({"PLAN.md": plan_text(1)})
    project.pipeline("steps: [uses: worktree.open, {uses: agent.prompt, with: {prompt: Go, worktree: true}}]")
    project.script(f"build(); print('I used {TOKEN}')")
    await herd.start()
    assert "I used ***" in (log := project.git("log", "--all")) and TOKEN not in log
