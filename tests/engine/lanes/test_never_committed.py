import pytest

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


async def test_a_pipeline_without_verify_pushes_no_secret(hub, herd, project):
    project.pipeline("steps: [uses: worktree.open, {uses: agent.prompt, with: {prompt: Go}}, uses: pr.publish]")
    commit = "sh('git add -A; git commit -m Mine')"
    project.script(f"write('.env', 'A=1'); {commit}; os.remove('.env'); build(); {commit}")
    await herd.start()
    assert "Take it out of the branch's history too" in herd.events("lane.failed")[0].text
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
