import pytest

from laneherd.core.webhooks.pace import BURST, Pace
from laneherd.core.webhooks.signatures import Signature, repository_in, signature_in

# RFC 4231, case 2
KEY, BODY = "Jefe", b"what do ya want for nothing?"
DIGEST = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843"
OF_NO_KEY = "b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad"


@pytest.mark.parametrize(
    ("headers", "sender"),
    [
        ({"x-hub-signature-256": f"sha256={DIGEST}"}, "github"),
        ({"x-hub-signature-256": f"sha256={DIGEST}", "x-gitea-signature": DIGEST}, "gitea"),
        ({"x-hub-signature-256": f"sha256={DIGEST}", "x-forgejo-signature": DIGEST}, "gitea"),
        ({"linear-signature": DIGEST.upper()}, "linear"),
    ],
)
def test_a_sender_is_known_by_its_header(headers, sender):
    signature = signature_in(headers)
    assert signature.sender == sender and signature.is_of(BODY, KEY)
    assert not signature.is_of(BODY + b" ", KEY) and not signature.is_of(BODY, "jefe")


@pytest.mark.parametrize(
    "headers", [{}, {"x-hub-signature": "sha1=ab"}, {"x-gitea-signature": "", "x-hub-signature-256": "sha256="}]
)
def test_an_empty_or_a_sha1_signature_is_none(headers):
    assert signature_in(headers) is None


def test_of_a_form_gitea_signs_the_payload_and_github_the_whole():
    form = b"payload=what+do+ya+want+for+nothing%3F"
    assert Signature("gitea", DIGEST).is_of(form, KEY) and not Signature("github", DIGEST).is_of(form, KEY)


def test_neither_a_part_of_a_signature_nor_that_of_an_empty_secret_holds():
    assert not any(Signature("linear", digest).is_of(BODY, KEY) for digest in (DIGEST[:-1], "é" * 64))
    assert not Signature("linear", OF_NO_KEY).is_of(b"", "")


@pytest.mark.parametrize(
    ("body", "name"),
    [
        (b'{"repository": {"full_name": "Acme/Shop"}}', "acme/shop"),
        (b"payload=%7B%22repository%22%3A+%7B%22full_name%22%3A+%22acme%2Fshop%22%7D%7D", "acme/shop"),
        *((body, None) for body in (b"", b"[]", b"\xff", b"payload=", b'{"repository": {"full_name": 1}}')),
        pytest.param(b"[" * 100_000, None, id="deep"),
    ],
)
def test_the_repository_is_read_from_json_or_a_form(body, name):
    assert repository_in(body) == name


def test_an_hour_of_deliveries_makes_a_burst_of_reads_and_then_three_a_minute():
    pace, reads = Pace(), []
    for second in range(3600):
        if pace.allows(second):
            pace = pace.after_read(second)
            reads.append(second)
    assert reads[:BURST] == [*range(0, 2 * BURST, 2)] and len(reads) == 189
    rested = pace.after_read(4000)
    assert not rested.allows(4001) and rested.allows(4002)
