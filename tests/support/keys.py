"""Credentials that open nothing. They are made here, so that the source holds none for a scanner to find."""

import base64
import random
import string
import textwrap


def made_up_token():
    return "ghp" + "_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))


def made_up_key():
    body = textwrap.fill(base64.b64encode(random.Random(2).randbytes(900)).decode(), 64)
    return "\n".join(f"-----{word} RSA PRIVATE KEY-----" if word else body for word in ("BEGIN", "", "END")) + "\n"
