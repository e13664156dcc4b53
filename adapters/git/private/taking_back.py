"""From a private repository into the real one. Git checks all of it on the way."""

import hashlib
import shutil
from pathlib import Path

from ...process.disk import write_atomically
from ...process.polling import poll_until
from ..runner import Git
from .files import OBJECT_ID, Agreement, Position, PrivateFiles, read_plain

_LOCK_PATIENCE = 5
"""For someone else's git in the worktree, such as an editor's."""


class _Damaged(Exception):
    """Unlike a failure of the real repository, this will not pass."""


def take_back(files: PrivateFiles, agreed: Agreement) -> None:
    branch = agreed.branch
    if branch is None or agreed.private == (now := files.private_stamp(branch)):
        return
    # If the real branch has moved too, that stands. The lane's files are in the worktree either way.
    if files.real_position(branch) != agreed.position:
        return
    position, was_agreed = files.private_position(branch), agreed.real == files.real_stamp()
    merging = [id for id in read_plain(files.own / "MERGE_HEAD").split() if OBJECT_ID.fullmatch(id)]
    try:
        index = _snapshot_of_index(files)
        take_objects(files, agreed)
        _require_whole(files.git, position, merging, agreed.position)
        _take_index(files, index)
    except _Damaged:
        # So the next program gets the real state again.
        agreed.position, agreed.real = Position(), ""
        return
    _take_position(files, branch, agreed.position, position, merging)
    index.replace(files.agreed_index)
    agreed.position, agreed.private = files.real_position(branch), now
    agreed.real = files.real_stamp() if was_agreed else ""


def take_objects(files: PrivateFiles, agreed: Agreement) -> None:
    """By way of a pack, for which git computes each id anew. What cannot be read is left out."""
    run, objects, real = files.git.run_blocking, files.path / "objects", files.shared.git / "objects"
    names = [f"{file.parent.name}/{file.name}" for file in objects.glob("??/*") if file.is_file()]
    if ids := [id for name in names if OBJECT_ID.fullmatch(id := name.replace("/", "")) and not (real / name).exists()]:
        packed = run("pack-objects", "--quiet", "--stdout", input=_lines(ids), objects=objects, ok=None)
        if not packed.returncode:
            run("unpack-objects", "-q", input=packed.stdout)
    for pack in objects.glob("pack/pack-*.pack"):
        is_new = pack.name not in agreed.packs and pack.is_file()
        if is_new and not run("index-pack", "--stdin", input=pack.read_bytes(), ok=None).returncode:
            agreed.packs.append(pack.name)
    for file in files.path.glob("lfs/objects/??/??/*"):
        target = files.shared.git / file.relative_to(files.path)
        if file.is_file() and not target.exists() and _digest(file) == file.name:
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, files.state / "draft").replace(target)
    modules = files.own / "modules"
    if modules.resolve() == modules and modules.is_dir() and not (files.real / "modules").exists():
        modules.rename(files.real / "modules")


def _snapshot_of_index(files: PrivateFiles) -> Path:
    """Programs may still be running."""
    if not (index := files.own / "index").is_file():
        raise _Damaged
    return shutil.copyfile(index, files.state / "index.new")


def _require_whole(git: Git, new: Position, merging: list[str], old: Position) -> None:
    """A commit that lacks any of its history would break the owner's repository."""
    if not (new.head and new.tip):
        raise _Damaged
    commits = [f"{id}^{{commit}}" for id in {new.head, new.tip, *merging} - {old.head, old.tip}]
    if commits and git.run_blocking("rev-list", "--objects", "--quiet", *commits, "--not", "--all", ok=None).returncode:
        raise _Damaged


def _take_index(files: PrivateFiles, index: Path) -> None:
    """Only the entries that have changed there. So git checks each path, no flag hides an edit, and what was staged
    outside meanwhile stays."""
    run = files.git.run_blocking
    if (listed := run("ls-files", "-z", "--stage", index=index, ok=None)).returncode:
        raise _Damaged
    now = set(listed.stdout.split(b"\0"))
    before = set(run("ls-files", "-z", "--stage", index=files.agreed_index).stdout.split(b"\0"))
    if not (paths := {entry.partition(b"\t")[2]: entry.split()[1] for entry in now ^ before if entry}):
        return
    gone = [b"0 " + b"0" * len(id) + b"\t" + path for path, id in paths.items()]
    new = sorted(entry for entry in now if entry.partition(b"\t")[2] in paths)
    blobs = [entry.split()[1].decode() for entry in new if not entry.startswith(b"160000")]
    if b" missing" in run("cat-file", "--batch-check", input=_lines(blobs)).stdout:
        raise _Damaged
    poll_until(lambda: not (files.real / "index.lock").exists(), _LOCK_PATIENCE, every=0.05)
    run("update-index", "-z", "--index-info", input=b"\0".join([*gone, *new, b""]))
    run("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh", ok=None)


def _take_position(files: PrivateFiles, branch: str, old: Position, new: Position, merging: list[str]) -> None:
    run, ref = files.git.run_blocking, f"refs/heads/{branch}"
    if new.tip != old.tip:
        # The reflog is how a lane's own commits are known, so each gets an entry.
        listing = run("rev-list", "--reverse", "--topo-order", str(new.tip), "--not", "--branches", "--remotes").stdout
        made = listing.decode().split()
        steps = zip(made or [new.tip], [old.tip or "", *made], strict=False)
        orders = _lines([f"start\nupdate {ref} {to} {start}\ncommit" for to, start in steps])
        run("update-ref", "-m", "commit: in the sandbox" if made else "reset: in the sandbox", "--stdin", input=orders)
    if new.branch != branch:
        run("update-ref", "--no-deref", "HEAD", str(new.head))
    elif old.branch != branch:
        run("symbolic-ref", "HEAD", ref)
    if merging:
        write_atomically(files.real / "MERGE_HEAD", _lines(merging))
    else:
        (files.real / "MERGE_HEAD").unlink(missing_ok=True)


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _lines(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode(errors="surrogateescape")
