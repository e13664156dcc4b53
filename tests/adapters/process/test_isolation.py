import shlex
import shutil
import subprocess

import pytest

from laneherd.adapters.git.runner import Git
from laneherd.adapters.git.worktrees import OwnWorktree
from laneherd.adapters.process.isolation import environment_in, require_own_code
from laneherd.core.errors import Refusal
from support.pythons import SHOP, Venv

SEEN = shlex.quote(
    """
import importlib.metadata, dependency, shop
print(shop.price(), importlib.metadata.version("shop"), end="")
for name in ("shop.old", "extra", "shop.new"):
    try:
        print("", importlib.import_module(name).__name__, end="")
    except ModuleNotFoundError:
        pass
"""
)
OWN = "22 1.0 shop.new"


@pytest.fixture
def lane(project, tmp_path):
    """It has changed one module, deleted two and added one."""
    project.commit(SHOP | {"bin/build": "#!/bin/sh\necho owner", "bin/gone": "#!/bin/sh\n", "cli.js": "#!/bin/sh\n"})
    path = tmp_path.resolve() / "it's a lane"
    project.git("worktree", "add", "--quiet", "--detach", path)
    project.write({"src/shop/__init__.py": "def price():\n    return 22\n", "src/shop/new.py": ""}, path)
    for name in ("src/shop/old.py", "src/extra.py", "bin/gone"):
        (path / name).unlink()
    return path


@pytest.fixture
def run(project, lane):
    def run(line, env, cwd=lane):
        env = environment_in(cwd, project.root, env)
        done = subprocess.run(["sh", "-c", line], cwd=cwd, env=env, capture_output=True, text=True)
        return (done.stdout + done.stderr).strip()

    return run


def program(file, says):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\necho {says}\n")
    file.chmod(0o755)


@pytest.mark.parametrize("how", ["path", "finder", "first finder", "egg-link", "links", "link tree", "copy", "release"])
def test_however_the_project_is_installed_python_sees_the_lanes_code_and_nothing_that_it_deleted(project, run, how):
    venv = Venv(project.root / ".venv").install(project.root, how)
    lines = [f"python -c {SEEN}", f"PYTHONPATH=tests runner {SEEN}", f"{venv.path}/bin/runner {SEEN}"]
    assert run("; echo; ".join(lines), venv.activated(project.env)).split("\n") == [OWN] * 3


def test_a_module_that_a_lane_adds_beside_a_tree_of_links_is_found(project, run, lane):
    venv = Venv(project.root / ".venv").install(project.root, "link tree")
    (lane / "src/added.py").write_text("print('added')")
    assert run("runner 'import added'", venv.activated(project.env)) == "added"


@pytest.mark.parametrize("how", ["links", "link tree", "copy"])
def test_an_import_hook_that_puts_itself_first_as_pytests_does_gets_the_lanes_code(project, run, how):
    venv = Venv(project.root / ".venv").install(project.root, how)
    hook = shlex.quote("from importlib.machinery import PathFinder\nsys.meta_path.insert(0, PathFinder())")
    assert run(f"runner {hook}{SEEN}", venv.activated(project.env)) == OWN


def test_an_environment_that_is_not_activated_or_only_has_a_script_on_the_path_counts_too(project, run, tmp_path):
    venv = Venv(tmp_path / "the owner's").install(project.root)
    venv.script("tool", "import sys\nexec(sys.argv[1])", tmp_path / "local")
    assert run(f"python3 -I -c {SEEN}; python \"$(command -v runner)\" 'print()'", venv.on_path(project.env)) == OWN
    assert run(f"PYTHONPATH= tool {SEEN}", project.env | {"PATH": f"{tmp_path}/local:/usr/bin:/bin"}) == OWN


@pytest.mark.parametrize("make", [("worktree", "add", "--quiet"), ("clone", "--quiet", ".")])
def test_an_install_that_points_at_another_lane_or_clone_is_redirected_too(project, run, tmp_path, make):
    project.git(*make, tmp_path / "other")
    venv = Venv(tmp_path / "venv").install(tmp_path / "other")
    assert run(f"runner {SEEN}", venv.activated(project.env)) == OWN


def test_what_a_lane_installs_goes_into_an_environment_of_its_own(project, run, lane, tmp_path):
    venv = Venv(tmp_path / "venv")
    env = venv.activated(project.env) | {"UV_PROJECT_ENVIRONMENT": str(venv.path), "UV_PYTHON": str(venv.python)}
    install = "import sysconfig; open(sysconfig.get_path('purelib') + '/dependency.py', 'w').write('print(2)')"
    run(f'runner "{install}"; echo "#!/bin/sh\necho newer" > "$VIRTUAL_ENV/bin/runner"', env)
    assert run("python -c 'import dependency'; runner", env).split() == ["2", "newer"]
    assert run("python -c 'import dependency'; runner pass", env, project.root) == ""
    own = environment_in(lane, project.root, env)
    assert own["UV_PYTHON"] == f"{own['UV_PROJECT_ENVIRONMENT']}/bin/python" == f"{own['VIRTUAL_ENV']}/bin/python"
    assert environment_in(lane, project.root, own) == own
    project.git("worktree", "add", "--quiet", tmp_path / "next")
    assert run("python -c 'import dependency'; runner pass", own, tmp_path / "next") == ""


def test_an_environment_that_was_committed_is_overlaid_like_any(project, run, tmp_path):
    venv = Venv(project.root / "env")
    project.git("add", "env")
    project.commit({"setup.py": ""})
    project.git("worktree", "add", "--quiet", other := tmp_path / "other")
    prefix, active = run("runner 'print(sys.prefix)'; echo $VIRTUAL_ENV", venv.activated(project.env), other).split()
    assert prefix == active and "/worktrees/other/" in prefix


def test_a_dependency_in_the_checkout_a_generated_version_and_a_sitecustomize_are_still_found(project, run):
    venv = Venv(project.root / ".venv").install(project.root)
    project.write({"libs/other/.git/HEAD": "", "libs/other/other.py": "", "src/shop/_version.py": "# generated\n"})
    project.write({"other.pth": f"{project.root}/libs/other"}, venv.site)
    # Not among the packages, where Debian's own would hide it.
    project.write({"own/sitecustomize.py": "print('mine')"}, project.stage)
    env = venv.activated(project.env) | {"PYTHONPATH": str(project.stage / "own")}
    assert run("runner 'import other, shop._version'", env) == "mine"


def test_the_path_has_the_lanes_programs_and_the_owners_tools(project, run, lane, tmp_path):
    root = project.root
    for name in ("bin/build", "bin/gone", "bin/downloaded", "cli.js", "node_modules/lint/x", "member/dist/x"):
        program(root / name, "owner")
    for name in ("bin/build", "cli.js", "member/dist/x"):
        program(lane / name, "lane")
    links = {"node_modules/.bin/lint": "../lint/x", "node_modules/.bin/member": "../../member/dist/x"}
    for link, target in (links | {tmp_path / "global/linked": root / "cli.js"}).items():
        (root / link).parent.mkdir(exist_ok=True)
        (root / link).symlink_to(target)
    env = project.env | {"PATH": f"{root}/bin:{root}/node_modules/.bin:{tmp_path}/global:/usr/bin:/bin"}
    said = run("build; member; linked; downloaded; lint; command -v gone", env)
    assert said.split() == ["lane", "lane", "lane", "owner", "owner"]


def test_variables_follow_the_code_and_leave_the_owners_other_files(project, lane, tmp_path):
    project.write({"key.json": "", "env/pyvenv.cfg": ""})
    (tmp_path / "link").symlink_to(project.root)
    cases = {
        "MYPYPATH": ("{root}/src:/opt/stubs:{root}/build", "{lane}/src:/opt/stubs:{lane}/build"),
        "NODE_PATH": ("{root}/node_modules", "{lane}/node_modules"),
        "GOWORK": ("{root}/go.work", "{lane}/go.work"),
        "CFLAGS": ("-I{root}/src --at={root}/", "-I{lane}/src --at={lane}/"),
        "DELETED": ("{root}/src/extra.py", "{lane}/src/extra.py"),
        "LINKED": (f"{tmp_path}/link/src", "{lane}/src"),
        "CARGO_TARGET_DIR": ("{root}/target", "{lane}/target"),
        "KEY": ("{root}/key.json",) * 2,
        "LD_LIBRARY_PATH": ("{root}/env/lib",) * 2,
        "NEIGHBOUR": ("{root}-2/src:/mnt{root}/src",) * 2,
        "FOR_LANES": ("{root}",) * 2,
    }
    given, wanted = ({n: case[i].format(root=project.root, lane=lane) for n, case in cases.items()} for i in (0, 1))
    found = environment_in(lane, project.root, given, ["FOR_LANES", "MYPYPATH"])
    assert {name: found[name] for name in cases} == wanted
    assert environment_in(project.root, project.root, given) == given == environment_in(tmp_path, project.root, given)


@pytest.mark.parametrize("config", ["", "[build]\ntarget-dir = 'shared'"])
def test_checkouts_share_no_build_directory(project, lane, tmp_path, config):
    project.write({"cargo/config.toml": config}, tmp_path)
    env = {"CARGO_HOME": f"{tmp_path}/cargo"} if config else {"CARGO_TARGET_DIR": "/shared"}
    own = project.git("rev-parse", "--absolute-git-dir", cwd=lane)
    assert environment_in(lane, project.root, env)["CARGO_TARGET_DIR"].startswith(f"{own}/")


@pytest.mark.parametrize(
    ("how", "file", "why"), [("path", "shop/fast.so", "were compiled"), ("copy", "renamed.py", "has no renamed.py")]
)
def test_a_part_that_a_worktree_cannot_have_needs_an_install_and_is_never_imported(project, run, how, file, why):
    venv = Venv(project.root / ".venv").install(project.root, how)
    require_own_code(project.root, env := venv.activated(project.env), None)
    venv.record(file)
    with pytest.raises(Refusal, match=why):
        require_own_code(project.root, env, None)
    require_own_code(project.root, env, "pip install -e .")
    assert "No module named" in run(f"runner 'import {file[:-3].replace('/', '.')}'", env)


@pytest.mark.anyio
@pytest.mark.parametrize("is_link", [False, True])
async def test_a_copied_environment_or_link_does_not_lead_back(project, lane, tmp_path, is_link):
    venv = Venv(tmp_path / "venv" if is_link else project.root / ".venv").install(project.root)
    if is_link:
        (project.root / ".venv").symlink_to(venv.path)
    (project.root / "current").symlink_to(project.root / "src")
    project.write({".env": f"CODE={project.root}/src\nDATA={project.root}/data.db\n"})
    shutil.move(lane, lane := tmp_path.resolve() / "lane")
    project.git("worktree", "repair", lane)
    worktree = OwnWorktree(Git(project.root, project.env), lane)
    await worktree.furnish([".venv", "current", ".env"])
    assert subprocess.check_output(f".venv/bin/runner {SEEN}", shell=True, cwd=lane, env=project.env, text=True) == OWN
    assert (lane / "current").resolve() == lane / "src"
    assert (lane / ".env").read_text() == f"CODE={lane}/src\nDATA={project.root}/data.db\n"
