import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from laneherd.ui.cli.wire import exchange


def answered_with(answer, *request):
    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor() as pool:
        asking = pool.submit(exchange, server.getsockname()[1], *request)
        with server.accept()[0] as connection:
            heard = connection.recv(2**16)
            connection.sendall(answer)
        return heard, asking.result()


def test_text_in_a_path_a_query_or_a_body_stays_where_it_is():
    request = "POST", "/runs/a b?\r\n", {}, 5, {"name": "é&\n"}, ["é"]
    heard, answer = answered_with(b'HTTP/1.1 409 Conflict\r\n\r\n{"cause": "no"}', *request)
    assert heard.startswith(b"POST /runs/a%20b%3F%0D%0A?name=%C3%A9%26%0A HTTP/1.0\r\n")
    assert heard.endswith('content-length: 6\r\n\r\n["é"]'.encode())
    assert answer == (409, {"cause": "no"})


@pytest.mark.parametrize(
    "answer", [b"", b"HTTP/1.1 2", b"HTTP/1.1 200 OK\r\n\r\n", b'HTTP/1.1 200 OK\r\n\r\n[{"a": 1}']
)
def test_an_answer_that_breaks_off_is_no_answer(answer):
    with pytest.raises(ConnectionError):
        answered_with(answer, "GET", "/boards", {}, 5)
