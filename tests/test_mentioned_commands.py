import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from laneherd.core.inbox.delegation import KINDS as SCOPES
from laneherd.ui.cli.app import app
from laneherd.ui.cli.help import EXAMPLES

ROOT = Path(__file__).parent.parent
TEXTS = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("recipes/[ps]*/**/*.*"))]
LANEHERD = get_command(app)


def mentions(text):
    """What follows `laneherd` in code spans, and in blocks that are not a command's output."""
    blocks = re.findall(r"^ *```(\w*)\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)
    prose = re.sub(r"^ *```.*?^ *```", "", text, flags=re.DOTALL | re.MULTILINE)
    code = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]
    code += [line for kind, block in blocks if kind in ("sh", "bash") for line in block.replace("\\\n", "").split("\n")]
    for line in (line.partition("  # ")[0].strip() for line in code):
        for found in re.finditer(r"(?:^|[;&|(] *|=\S+ +)laneherd +", line):
            yield line[found.end() :]


def words_in(mention):
    """Up to where the shell ends the command. Brackets mark what may be left out."""
    lexer = shlex.shlex(re.sub(r"[\[\]]|\{\{.*?\}\}", lambda m: "X" * (len(m[0]) > 1), mention), posix=True)
    lexer.whitespace_split = True
    for word in lexer:
        if word in ("&&", "||", "|", "&", "<", "…", "...") or re.match(r"\d?>", word):
            return
        yield word.rstrip(");")
        if word.endswith((")", ";")) and " " not in word:
            return


def fault_in(mention):
    """A mention may leave out what is required, but may have nothing that the command does not take."""
    command, words = LANEHERD, list(words_in(re.sub(r'\)"', ")", mention) if mention.count('"') % 2 else mention))
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        if (name := words.pop(0)) not in command.commands:
            return None if name.isupper() else f"no command {name}"
        command = command.commands[name]
    context = command.context_class(command, **{"help_option_names": ["-h", "--help"], **command.context_settings})
    try:
        _, extra, _ = command.make_parser(context).parse_args(words)
    except Exception as refusal:
        return None if "requires an argument" in str(refusal) else str(refusal)
    return f"too many arguments: {extra}" if extra and not context.allow_extra_args else None


@pytest.mark.parametrize("file", TEXTS, ids=lambda file: str(file.relative_to(ROOT)))
def test_every_command_that_a_page_a_skill_or_a_prompt_mentions_parses(file):
    assert {each: fault for each in mentions(file.read_text("utf-8")) if (fault := fault_in(each))} == {}


def test_every_example_in_the_help_parses():
    assert EXAMPLES.keys() - {""} <= LANEHERD.commands.keys()
    assert {each: fault for examples in EXAMPLES.values() for each in examples if (fault := fault_in(each))} == {}


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("Run `laneherd\nstrat PLAN.md`.", "no command strat"),
        ("```sh\nlaneherd up && laneherd plan shoe x  # why\n```", "no command shoe"),
        ('`eval "$(laneherd env --yaml)"`', "No such option"),
        ("`laneherd start [BOARD] [--fast]`", "No such option"),
        ("`laneherd stop one two`", "too many arguments"),
    ],
)
def test_a_wrong_mention_is_noticed(text, fault):
    [found] = filter(None, map(fault_in, mentions(text)))
    assert fault in found


def test_the_help_of_delegate_names_every_scope():
    [scope] = [each for each in LANEHERD.commands["delegate"].params if each.name == "scope"]
    assert set(SCOPES) <= set(re.findall(r"\w+", scope.help))


def test_every_command_argument_and_option_has_a_help_text():
    def unexplained(path, command):
        if not command.help:
            yield path
        yield from (f"{path} {each.name}" for each in command.params if not each.help)
        for name, inner in getattr(command, "commands", {}).items():
            yield from unexplained(f"{path} {name}", inner)

    assert list(unexplained("laneherd", LANEHERD)) == []
