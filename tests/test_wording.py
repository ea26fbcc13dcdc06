import pytest

from pavebook.wording import format_option


@pytest.mark.parametrize(
    ("header", "quoted"),
    [
        ("w/c", "w/c"),
        ("f'c (psi)", '"f\'c (psi)"'),
        ("Cost $(kg)", "'Cost $(kg)'"),
        ("f'c 6\" cube", "'f''c 6\" cube'"),
    ],
)
def test_powershell_takes_a_header_as_text(header, quoted, monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    assert format_option("input", header) == f"--input {quoted}"
