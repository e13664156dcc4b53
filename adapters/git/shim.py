"""The `git` that children find first.

Outside the sandbox it gives a worktree its own stash, and keeps the shared config as it is. In a sandbox that cannot
mount, it leads to the worktree's private repository.
"""

from pathlib import Path

from ..process.disk import write_atomically

OWN_STASH = "laneherd-stash"
"""In a worktree's git directory."""
PRIVATE_GIT = "LANEHERD_PRIVATE_GIT"
"""Names the worktree's git directory in its private repository, where the sandbox cannot mount that."""

# With GIT_COMMON_DIR, git takes its config, objects and filters from there, and still keeps its refs in GIT_DIR.
_SCRIPT = (
    f"name={OWN_STASH} private=${PRIVATE_GIT}"
    + r"""
bin=${0%/*} rest=$PATH: PATH=
while [ -n "$rest" ]; do
    [ "${rest%%:*}" -ef "$bin" ] || PATH=${PATH:+$PATH:}${rest%%:*}
    rest=${rest#*:}
done
case "${private:+stash} $*" in *stash* | *" config "*) ;; *) exec git "$@" ;; esac

place=$PWD command= verb= option=
for word; do
    if [ -n "$command" ]; then verb=$word; break; fi
    case $option/$word in
        -C//*) place=$word option= ;;
        -C/*) place=$place/$word option= ;;
        -c/*) option= ;;
        /-C | /-c) option=$word ;;
        /--git-dir* | /--work-tree*) exec git "$@" ;;
        /-*) ;;
        *) command=$word ;;
    esac
done
where() { git -C "$place" rev-parse --path-format=absolute "$1" 2>/dev/null; }
dir=$(where --git-dir) || exec git "$@"
if [ -n "$private" ]; then
    # These three name or make another repository.
    case $command in clone | init | worktree) exec git "$@" ;; esac
    [ "$dir" = "${private%/*/git/worktrees/*}" ] || exec git "$@"
    GIT_WORK_TREE=$(where --show-toplevel) GIT_DIR=$private exec git "$@"
fi
[ -d "$dir/$name" ] || exec git "$@"
top=$(where --show-toplevel) common=$(where --git-common-dir) index=${GIT_INDEX_FILE:-$dir/index}
own() {
    GIT_TRACE2=0 GIT_DIR=$dir/$name GIT_COMMON_DIR=$common GIT_WORK_TREE=$top GIT_INDEX_FILE=$index git "$@"
}

# Only git knows whether these arguments write, so they are tried on a copy.
writes_config() (
    for word; do
        shift
        case $word in --file* | -f | --blob*) return 1 ;; --local | --worktree) ;; *) set -- "$@" "$word" ;; esac
    done
    copy=$dir/$name/config.$$
    trap 'rm -f "$copy"' EXIT
    cp "$common/config" "$copy" && GIT_CONFIG=$copy GIT_EDITOR=true git "$@" < /dev/null > /dev/null 2>&1
    ! cmp -s "$common/config" "$copy"
)
# It succeeds, since installers of hooks set the config on the way.
if [ "$command" = config ] && writes_config "$@"; then
    echo "Not saved: this config is shared with the owner's checkout. Use git -c NAME=VALUE for one command." >&2
    exit 0
fi
if [ "$command" != stash ]; then
    for word; do
        shift
        case $word in *' '*) ;; 'stash@{'*'}'*)
            commit=$(own rev-parse --verify "${word%%\}*}}") || exit
            word=$commit${word#*\}}
        esac
        set -- "$@" "$word"
    done
    exec git "$@"
fi
if [ "$verb" = branch ]; then
    echo "Stay on your branch, and use git stash pop." >&2
    exit 1
fi
own -c core.hooksPath=/dev/null update-ref --no-deref HEAD "$(git -C "$place" rev-parse HEAD)" && own "$@"
status=$?
own rev-parse --quiet --verify refs/stash > "$dir/$name/newest"
exit $status
"""
)


def install_shim(directory: Path) -> None:
    script, file = f"#!/bin/sh\n{_SCRIPT}", directory / "git"
    if not (file.exists() and file.read_text() == script):
        write_atomically(file, script, 0o700)


def has_stashed(git_directory: Path) -> bool:
    """Whether the worktree's own stash holds anything."""
    newest = git_directory / OWN_STASH / "newest"
    return newest.exists() and newest.stat().st_size > 0


def give_own_stash(git_directory: Path) -> None:
    """Git fills it in whichever way the repository keeps its refs."""
    own = git_directory / OWN_STASH
    for name in ("refs", "reftable"):
        (own / name).mkdir(parents=True, exist_ok=True)
    if not (own / "HEAD").exists():
        write_atomically(own / "HEAD", "ref: refs/heads/unborn\n")
