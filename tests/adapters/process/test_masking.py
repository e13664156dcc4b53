import base64
import html
import json
import random
import re
import shlex
import textwrap
from urllib.parse import quote, quote_plus

import pytest

from laneherd.adapters.process.environment import credentials_in
from laneherd.adapters.process.masking import Mask

SECRET = "hunter2/p@ss w0rd+<é>&'\"\\😀!~?zebra9"
RAW = SECRET.encode()
FORMS = {
    "plain": SECRET,
    "percent": quote(SECRET, safe=""),
    "percent with slashes": quote(SECRET),
    "percent as JavaScript": quote(SECRET, safe="!'()*"),
    "percent in lower case": re.sub("%..", lambda escape: escape[0].lower(), quote(SECRET)),
    "percent twice": quote(quote(SECRET)),
    "form": quote_plus(SECRET),
    "JSON": json.dumps(SECRET)[1:-1],
    "JSON in UTF-8": json.dumps(SECRET, ensure_ascii=False)[1:-1],
    "JSON as Go": json.dumps(SECRET)[1:-1].replace("<", r"\u003c").replace("&", r"\u0026"),
    "JSON as PHP": json.dumps(SECRET)[1:-1].replace("/", r"\/"),
    "JSON in JSON": json.dumps(json.dumps(SECRET)[1:-1])[1:-1],
    "HTML": html.escape(SECRET),
    "shell": shlex.quote(SECRET)[1:-1],
    "Python": repr(SECRET)[1:-1],
    "Python's bytes": repr(RAW)[2:-1],
    "hexadecimal": RAW.hex(),
    "base64": base64.b64encode(RAW).decode(),
    "base64 of echo": base64.b64encode(RAW + b"\n").decode(),
    "base64 for URLs": base64.urlsafe_b64encode(RAW).decode(),
    "base64 in a URL": quote(base64.b64encode(RAW).decode(), safe=""),
    "coloured": SECRET.replace("p@ss", "\x1b[01;31m\x1b[Kp@ss\x1b[m\x1b[K"),
    "wrapped": f"{SECRET[:9]}\r\n{SECRET[9:]}",
}


def streamed(mask, chunks):
    out, held = b"", b""
    for chunk in chunks:
        masked, held = mask.split(held + chunk, last=False)
        out += masked
    return out + mask.split(held, last=True)[0]


@pytest.mark.parametrize("name", FORMS)
def test_every_form_is_masked_whole_and_byte_by_byte(name):
    mask, text = Mask([SECRET]), f"a {FORMS[name]} z\n"
    assert mask.text(text) == "a *** z\n"
    assert streamed(mask, [bytes([byte]) for byte in text.encode()]) == b"a *** z\n"


def test_base64_is_masked_whatever_is_encoded_with_it_and_wherever_its_lines_end():
    mask = Mask([SECRET])
    for before in range(60):
        text = base64.encodebytes(b"u" * before + RAW + b":more")
        masked = streamed(mask, text.splitlines(keepends=True))
        assert masked.decode() == mask.text(text.decode())
        # A line that ends in the secret's first six characters leaves those.
        assert len(masked.replace(b"\n", b"")) <= len(text) - len(RAW) * 4 // 3 + 10


def test_a_secret_of_several_lines_is_masked_also_indented_or_in_part():
    mask = Mask([key := "{\nfirst line\nsecond line\n}\n"])
    assert mask.text(json.dumps(key)) == '"***"'
    assert mask.text(textwrap.indent(key, "> ")) == "> {\n> ***\n> ***\n> }\n"


@pytest.mark.parametrize("secret", ["\nhunter2", "}hunter2", "done-hunter2", "a-long-secret-\n\n\n\n\n\n\n\n\n\n"])
def test_a_whole_line_is_not_held_back_for_how_a_secret_begins(secret):
    for line in (b'{"type": "result"}\n', b"done\n", b"\n"):
        assert Mask([secret]).split(line, last=False) == (line, b"")


@pytest.mark.parametrize("seed", range(3))
def test_masking_does_not_depend_on_where_chunks_end(seed):
    dice = random.Random(seed)
    for _ in range(200):
        secrets = ["".join(dice.choices("aab%", k=dice.randint(1, 8))) for _ in range(dice.randint(1, 3))]
        chunks = ["".join(dice.choices([*"aaaabb%\\n\n", "25"], k=dice.randint(0, 6))).encode() for _ in range(10)]
        mask = Mask(secrets, shortest=1)
        masked = streamed(mask, chunks).decode()
        assert masked == mask.text(b"".join(chunks).decode())
        assert not any(secret in masked for secret in secrets)


def test_other_text_is_left_as_it_is():
    text = "hunter2/p@ss \udcff é %20 \\n"
    assert Mask([SECRET, "", " \n", "%20"]).value({text: [text, 1]}) == {text: [text, 1]}


def test_credentials_are_known_by_a_secret_s_name_or_by_a_telling_one():
    long = "0123456789abcdef"
    found = {"GH_TOKEN": "forge1", "HOOK": "named1", "OPENAI_API_KEY": f"a{long}", "AWS_SECRET_ACCESS_KEY": f"b{long}"}
    others = {"DB_PASSWORD": "postgres", "FLAG": "true", "SSH_PRIVATE_KEY": f"/keys/{long}", "MAX_TOKENS": long}
    header = {"GIT_CONFIG_VALUE_0": "Authorization: Basic dXM6cHc="}
    assert credentials_in(found | others | header, ["HOOK", "FLAG"]) == {*found.values(), "dXM6cHc="}
