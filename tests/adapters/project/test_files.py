import pytest

from laneherd.adapters.project.files import MAX_BYTES, decode, read_text, yaml_file
from laneherd.core.errors import Invalid, Refusal


def test_a_bom_is_dropped_and_a_missing_file_is_none(tmp_path):
    (tmp_path / "f").write_bytes("\ufeffü\r\n".encode())
    assert [read_text(tmp_path / name, name) for name in ("f", "g")] == ["ü\r\n", None]


@pytest.mark.parametrize("data", [b"a\n\xe4", b"\xef\xbb\xbfa\n\xe4"])
def test_another_encoding_is_refused_at_its_line(data):
    with pytest.raises(Invalid, match="f:2: not UTF-8"):
        decode(data, "f")


def test_a_file_past_the_limit_is_refused():
    assert len(decode(b"x" * MAX_BYTES, "f")) == MAX_BYTES
    with pytest.raises(Invalid, match="limit of 1,000,000 bytes"):
        decode(b"x" * (MAX_BYTES + 1), "f")


def test_either_extension_works_but_not_both(tmp_path):
    (tmp_path / "c.yml").touch()
    assert yaml_file(tmp_path, "c").name == "c.yml"
    (tmp_path / "c.yaml").touch()
    with pytest.raises(Refusal, match="both"):
        yaml_file(tmp_path, "c")
