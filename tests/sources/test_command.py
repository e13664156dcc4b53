import psutil
import pytest

from support.engine import eventually

pytestmark = pytest.mark.anyio


async def test_it_runs_without_a_shell_in_the_checkout(read, tmp_path):
    (tmp_path / "$HOME; a.json").write_text('\ufeff[{"id": "ü"}]\r\n', "utf-8")
    assert (await read(command=["cat", "$HOME; a.json"])).entries == [{"id": "ü", "updated_at": "ü"}]


async def test_it_gets_only_the_secrets_of_its_env_and_they_are_masked(read):
    script = """printf '[{"id": "%s|%s|%s"}]' "$KEY" "$GH_TOKEN" "${#KEY}" """
    trial = await read(command=["sh", "-c", script], env={"KEY": "${{ secrets.TOKEN }}"})
    assert trial.entries[0]["id"] == "***||20"


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ("echo canary >&2; echo '[]'; exit 3", "exit 3"),
        ("echo canary >&2; echo Signed out", "the output is not JSON"),
        ("cat", "the output is not JSON"),
        ("yes", "the output has more than the limit of 10,000,000 bytes"),
    ],
)
async def test_a_failure_gives_the_reason_and_never_standard_error(script, error, read):
    assert (await read(command=["sh", "-c", script])).error == error


async def test_a_missing_program_is_named(read):
    assert (await read(command=["./absent.sh"])).error == "there is no program ./absent.sh that can be run"


async def test_a_timeout_ends_the_whole_process_group(read, tmp_path):
    trial = await read(command=["sh", "-c", "sleep 600 & echo $! > pid; wait"], timeout="2s")
    assert trial.error == "timed out after 2 s"
    pid = int((tmp_path / "pid").read_text())
    eventually(lambda: not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE, 30)
