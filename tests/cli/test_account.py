import io
import json

from afterwit.text.redaction import MASK, redact


def test_accounts_from_adding_to_deleting(afterwit, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("first password\nsecond password\nshort\n"))
    assert "(owner), whose space is 'default'" in afterwit("account", "add", "Olga").stdout
    assert "(member)" in afterwit("account", "add", "Ada").stdout
    assert "8 to 256" in afterwit("account", "add", "Bob").stderr
    assert "no number" in afterwit("account", "cap", "ada", "many").stderr
    afterwit("account", "cap", "ada", "5000")
    listed = json.loads(afterwit("account", "--json").stdout)
    assert [(one["name"], one["daily_tokens"]) for one in listed] == [("Olga", None), ("Ada", 5000)]
    assert afterwit("account", "reset", "Ada").stdout.startswith("http://127.0.0.1:7860/#/reset/")
    assert "--yes" in afterwit("account", "delete", "Ada").stderr
    afterwit("account", "delete", "Ada", "--yes")
    assert "no account 'Ada'" in afterwit("account", "reset", "Ada").stderr


def test_tokens_need_no_account(afterwit):
    secret = afterwit("account", "token", "--space", "agent").stdout
    assert secret.startswith("aw_")
    assert redact(secret) == f"{MASK}\n"
    assert secret.count("\n") == 1
    (token,) = json.loads(afterwit("account", "tokens", "--json").stdout)
    assert token["space"] == "agent"
    assert afterwit("account", "revoke", token["id"]).returncode == 0
    assert "No tokens" in afterwit("account", "tokens").stdout
