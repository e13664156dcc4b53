import random

import pytest

from laneherd.core.coordinator.guards import disguised_git, unseen_watch


@pytest.mark.parametrize(
    ("line", "verb", "why"),
    [
        ("git -C ../shop push origin main", "push", "-C stands before"),
        ("git -C 'my shop' --no-pager commit -m x", "commit", "-C stands before"),
        ("git -c core.hooksPath=/dev/null commit -am x", "commit", "-c stands before"),
        ("git --git-dir=x/.git --work-tree x reset --hard", "reset", "--git-dir stands before"),
        ("git -c alias.up='push --force' up", "push", "-c stands before"),
        ('git -C "$(git rev-parse --show-toplevel)" checkout .', "checkout", "-C stands before"),
        ("git -C x branch -D old", "branch", "-C stands before"),
        ("git -C x branch -Df a", "branch", "-C stands before"),
        ("$(which git) push", "push", "spelled $(which git) push"),
        ('"`command -v git`" push', "push", "spelled"),
        ("git -C x worktree remove y", "worktree", "-C stands before"),
        ("git \\\n  -C x \\\n  merge y", "merge", "-C stands before"),
        ("make test && git -C x push 2>&1 | tail -3", "push", "-C stands before"),
        ("ls\r\ngit -C x push\r\n", "push", "-C stands before"),
        ("for d in a b; do git -C $d pull; done", "pull", "-C stands before"),
        ("if true; then (git -C x rebase main); fi", "rebase", "-C stands before"),
        ("case $1 in a) git -C x push;; esac", "push", "-C stands before"),
        ("ship() { git -C x push; }; ship", "push", "-C stands before"),
        ('echo "said: $(git -C x push)"', "push", "-C stands before"),
        ("echo `git -C x push`", "push", "-C stands before"),
        ("A=1 timeout -k 1 5 git -C x push", "push", "-C stands before"),
        ("cat <<EOF >notes\nit's text\nEOF\ngit -C x push", "push", "-C stands before"),
        ("echo $((1 << 2))\ngit -C x push", "push", "-C stands before"),
        ('sh -c "git push"', "push", "through sh -c"),
        ("/bin/bash -euo pipefail -lc 'cd x && git commit -m y'", "commit", "through bash -c"),
        ("""bash -c "sh -c 'git push'" """, "push", "through bash -c"),
        ("ls | xargs -I{} sh -c 'git push {}'", "push", "through sh -c"),
        ("eval git push", "push", "through eval"),
        ("echo git push | sh", "push", "through sh"),
        ("bash <<'EOF'\ngit push\nEOF", "push", "through bash"),
        ("cat <<EOF | bash\ngit push\nEOF", "push", "through bash"),
        ("bash <<< 'git push'", "push", "through bash"),
        ("env -u A B=1 git push", "push", "through env"),
        ("command git push", "push", "through command"),
        ("sudo -u jo git push", "push", "through sudo"),
        ("uv run git commit -m x", "commit", "through uv"),
        ("find . -name .git -execdir git clean -fd \\;", "clean", "through find"),
        ("/usr/bin/git push", "push", "spelled /usr/bin/git push"),
        ("git 'push'", "push", "spelled git 'push'"),
        ("\\git push", "push", "spelled \\git push"),
        ("$GIT push", "push", "spelled $GIT push"),
    ],
)
def test_a_disguised_git_command_is_refused_with_its_plain_form(line, verb, why):
    cause, next = disguised_git(line).split("\n")
    assert why in cause and f"`git {verb} …`" in next


@pytest.mark.parametrize(
    "line",
    [
        "",
        "git",
        "git push --force origin main",
        "cd x && git add -A && git commit -m y; git push",
        "GIT_EDITOR=true git rebase --continue",
        "timeout 60 git push",
        "git diff --name-only | xargs git restore",
        "git checkout -C x",
        "git commit -C HEAD --amend",
        'echo "$(git push 2>&1)"',
        "git -C dir status",
        "git -C push log --grep commit",
        "git -C dir merge-base a b",
        "git -C dir stash list",
        "git -C dir branch --show-current",
        "git -C dir worktree list",
        "git -C dir branch -avv",
        "$(which git) status",
        "git -C dir push --help",
        "git --no-pager diff -- reset",
        "git -c alias.push2=status push2",
        "sh -c 'git status'",
        "sh deploy.sh -c 'git push'",
        "bash -c 'echo git push'",
        "command -v git",
        'git commit -m "Refuse git -C x push; and sh -c \\"git push\\""',
        "git commit -m 'Refuse `git -C x push` and $(git -C x push)'",
        'git commit -m "$(cat <<\'EOF\'\nDon\'t (ever) run:\ngit -C x push\n\n`sh -c "git push"`\nEOF\n)"',
        "cat > notes.md <<-EOF\n\tgit -C x push\n\tEOF\nls",
        "python3 - <<EOF\ngit -C x push\nEOF",
        "echo git -C x push | tee notes",
        "echo $'it\\'s; git -C x push'",
        "grep -rn 'git -C .* push' docs/",
        "ls # ; git -C x push",
        "legit -C x push",
        "laneherd agent message a 'do not run: git -C x push'",
    ],
)
def test_plain_git_and_mere_mentions_pass(line):
    assert disguised_git(line) is None


@pytest.mark.parametrize(
    ("line", "how", "why"),
    [
        ("laneherd watch --stream", "foreground", "never ends"),
        ("laneherd watch --stream", "background", "never ends"),
        ("while true; do laneherd watch; done", "background", "its loop"),
        ("for ((;;)); do laneherd watch; done", "background", "its loop"),
        ("exec >log; laneherd watch", "background", "redirected"),
        ("exec &>log\nif true; then laneherd watch; fi", "background", "redirected"),
        ("laneherd watch --json | jq 'select(.lane)'", "background", "what jq leaves out"),
        ("laneherd watch | jq .", "background", "what jq leaves out"),
        ("laneherd watch", "foreground", "in the foreground"),
        ("laneherd watch --heartbeat 0", "foreground", "in the foreground"),
        ("laneherd watch --heartbeat=2", "foreground", "in the foreground"),
        ("uv run laneherd watch", "foreground", "in the foreground"),
        (".venv/bin/python -m laneherd watch", "foreground", "in the foreground"),
        ("laneherd watch &", "background", "detached"),
        ("laneherd watch && echo over &", "background", "detached"),
        ("(cd x; laneherd watch; echo over) &", "background", "detached"),
        ("nohup ~/bin/laneherd watch --stream &", "monitor", "detached"),
        ("sh -c 'laneherd watch' &", "background", "detached"),
        ("setsid laneherd watch", "background", "detached"),
        ("laneherd watch >/dev/null 2>&1", "background", "redirected"),
        ("laneherd watch &> log", "background", "redirected"),
        ("{ laneherd watch; } >> log", "background", "redirected"),
        ("laneherd watch | cat > log", "background", "redirected"),
        ("report=$(laneherd watch)", "background", "redirected"),
        ("laneherd watch 2>&1 | tee log | tail -5", "background", "what tail leaves out"),
        ("laneherd watch --stream |\n  grep request", "monitor", "what grep leaves out"),
    ],
)
def test_a_watch_that_nobody_would_see_is_refused(line, how, why):
    cause, next = unseen_watch(line, "Monitor" if how == "monitor" else "Bash", how == "background").split("\n")
    assert why in cause and "run_in_background" in next


@pytest.mark.parametrize(
    ("line", "how"),
    [
        ("laneherd watch", "background"),
        ("cd shop && laneherd watch --as jo 2>&1", "background"),
        ("make dev & laneherd watch 2>/dev/null", "background"),
        ("laneherd up >/dev/null; laneherd watch --json | jq .", "background"),
        ("laneherd watch --json | jq -r .text", "background"),
        ("(exec >log; make); exec 2>log; laneherd watch; exec >log", "background"),
        ("laneherd watch --stream | tee log", "monitor"),
        ("while true; do laneherd watch; done", "monitor"),
        ("laneherd watch --heartbeat 1.5", "foreground"),
        ("laneherd watch --help | head", "foreground"),
        ("laneherd watch --stream -h", "foreground"),
        ("laneherd status | grep watch", "foreground"),
        ("watch laneherd status", "foreground"),
        ("pgrep -f 'laneherd watch' >/dev/null", "foreground"),
        ("echo laneherd watch --stream &", "foreground"),
        ('laneherd handover "Run laneherd watch --stream & wait"', "foreground"),
        ("cat > notes <<EOF\nlaneherd watch &\nEOF", "foreground"),
    ],
)
def test_a_watch_that_is_seen_and_mere_mentions_pass(line, how):
    assert unseen_watch(line, "Monitor" if how == "monitor" else "Bash", how == "background") is None


def test_a_longer_timeout_makes_room_for_a_longer_heartbeat():
    assert unseen_watch("laneherd watch --heartbeat 9", "Bash", timeout_ms=600_000) is None


def test_any_text_gets_an_answer():
    pieces = [*"'\"`\\$(){}<>|&;#\n\t\r ", "<<", "$(", "$'", "git ", "-C ", "-c ", "push ", "sh ", "eval ", "if ", "fi"]
    pieces += ["done", "laneherd watch ", "timeout ", "python -m ", "find -exec ", "A=", "-c alias.push= ", "echo "]
    chance = random.Random(1)
    lines = ["".join(chance.choices(pieces, k=chance.randrange(14))) for _ in range(4000)]
    assert any([disguised_git(line) or unseen_watch(line, "Bash") for line in lines])  # noqa: C419
