"""Who gets an answer. Every request here goes to a server of the tests' own, on 127.0.0.1."""

import os
import re
import signal
import socket
import subprocess
import sys

import httpx
import pytest

from nearkin import web


@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST:80", "localhost.", "app.localhost", "127.0.0.1:9", "[::1]:80"]
)
def test_local_names_are_answered(client, host):
    assert client.get("model", headers={"Host": host}).status_code == 200


@pytest.mark.parametrize("host", ["example.com", "localhost.example.com", "127.0.0.1.example.com", "notlocalhost", ""])
@pytest.mark.parametrize("path", ["", "health", "kinds/model"])
def test_other_names_are_refused(client, host, path):
    response = client.get(path, headers={"Host": host})
    assert response.status_code == 403
    assert "local host names" in response.json()["detail"]


def test_another_sites_page_may_link_but_not_ask(client):
    headers = {"Sec-Fetch-Site": "cross-site"}
    assert client.get("", headers=headers).status_code == 200
    assert client.post("mail/check", json={"message": "hi"}, headers=headers).status_code == 403


def test_a_token_guards_all_that_comes_from_the_data(guarded):
    with httpx.Client(base_url=guarded, headers={"Host": "shared.example"}, trust_env=False) as client:
        for path in ("", "docs", "health", "static/main.js", "mail/", "mail/health"):
            assert client.get(path).status_code == 200
        for path in ("model", "openapi.json", "search", "mail/model", "mail/check", "static/%2e%2e/model"):
            for header in ("", "Bearer", "Bearer open-sesam", "Basic open-sesame"):
                assert client.get(path, headers={"Authorization": header}).status_code == 401
        client.headers["Authorization"] = "Bearer open-sesame"
        assert client.post("search", json={"queries": [[0, 0, 0]]}).status_code == 200
        assert client.get("openapi.json").json()["security"] == [{"token": []}]


def test_another_address_is_refused_without_a_token(cli, models, monkeypatch):
    models["index"].save("points.nk")
    monkeypatch.delenv("NEARKIN_TOKEN", raising=False)
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("it must not listen"))
    assert "NEARKIN_TOKEN" in cli("serve", "points.nk", "--host", "0.0.0.0").complaint


def test_a_port_in_use_is_named(cli, models):
    models["index"].save("points.nk")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in cli("serve", "points.nk", "--port", port).complaint


def test_the_command_is_warm_when_it_answers(models, tmp_path):
    """Python reports each import, and none may come after /health has answered."""
    models["kinds"].save(tmp_path / "fruit.nk")
    command = [sys.executable, "-X", "importtime", "-m", "nearkin", "serve", tmp_path / "fruit.nk", "--port", "0"]
    environment = os.environ | {"NEARKIN_TOKEN": "secret"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment) as server:
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://127.0.0.1:\d+/", line)))
            with httpx.Client(base_url=url, trust_env=False, timeout=300) as client:
                assert client.get("health").status_code == 200
                assert client.get("model").status_code == 401
                client.headers["Authorization"] = "Bearer secret"
                rows = client.get("model").json()["samples"]
                for path, some in (("predict", rows[:1]), ("predict", rows * 2000), ("explain", rows)):
                    assert client.post(path, json={"rows": some}).status_code == 200
        finally:
            server.send_signal(signal.SIGINT)
        log = server.stderr.read()
    assert not re.search(r"nearkin\.|numba|sklearn|Traceback|Compiling", log)


def test_the_demo_serves_its_examples(cli, monkeypatch):
    served = {}
    monkeypatch.setattr(web, "serve", lambda models, **_: served.update(models))
    assert cli("demo", "--serve").status == 0
    assert list(served) == ["wine", "diabetes", "digits", "films", "mail", "bakery"]
    web.create_app(served)  # which answers each route's example
    assert served["mail"].check("Claim your free prize!").verdict == "spam"
