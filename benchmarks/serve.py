"""One-row predictions over HTTP beside scikit-learn's, and a soak test. Needs `wrk`, and Linux.

Every server is this script's own, on 127.0.0.1. The peer stands behind the very same application: only the call
that predicts is replaced.
"""

import argparse
import http.client
import json
import multiprocessing
import re
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from operator import itemgetter
from pathlib import Path

import numpy as np

from benchmarks.harness import DATA, markdown_table, write_section

_SEND_EACH_IN_TURN = """
local requests, turn = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", "/predict", {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
"""


def cases():
    from sklearn.datasets import load_digits, load_wine

    from nearkin.files.tables import read_table

    yield "wine", *load_wine(return_X_y=True)
    yield "digits", *load_digits(return_X_y=True)
    if DATA.is_dir():
        letters = read_table(DATA / "tables" / "letter-recognition.data.xz")
        yield "letters", letters[:, 1:].to_numpy().astype(float), letters[:, 0].to_numpy()


def run_server(path, port, peer_data, pooled):
    from nearkin import web
    from nearkin.loading import open_model
    from nearkin.web.kinds import predicting

    model = open_model(path)
    if peer_data:
        from sklearn.neighbors import KNeighborsClassifier

        peer = KNeighborsClassifier().fit(*peer_data)
        used = itemgetter(*(column.name for column in model.columns.used))
        model.predict = lambda rows: peer.predict(np.array(list(map(used, rows))))
    if not pooled:
        predicting.Pool = lambda _: None
    web.serve({"model": model}, port=port)


@contextmanager
def server(path, peer_data=None, pooled=True):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    process = multiprocessing.get_context("spawn").Process(target=run_server, args=(path, port, peer_data, pooled))
    process.start()
    try:
        while process.is_alive():
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.05)
        yield port, process.pid
    finally:
        process.terminate()
        process.join()


def requests_a_second(port, clients, folder, seconds):
    command = ["wrk", "-t1", f"-c{clients}", f"-d{seconds}s", "-s", folder / "send.lua", f"http://127.0.0.1:{port}"]
    report = subprocess.run([*command, "--", folder / "bodies"], capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    return float(re.search(r"Requests/sec:\s*([\d.]+)", report)[1])


def prepared(folder, rows, labels):
    """Save a tuned and a plain model of 80% of the rows. Return the tuned one, its rows, and requests for the rest."""
    import nearkin

    test = np.random.default_rng(0).random(len(rows)) < 0.2
    model = nearkin.Classifier().fit(rows[~test], labels[~test])
    model.save(folder / "model.nk")
    nearkin.Classifier(k=5, plain=True).fit(rows[~test], labels[~test]).save(folder / "plain.nk")
    names = model.model_.columns.names
    # The peer gets the columns that the server hands on, which leaves out any that the model set aside.
    training = rows[~test][:, model.model_.columns.places], labels[~test]
    return model, training, [{"rows": [dict(zip(names, row, strict=True))]} for row in rows[test][:500].tolist()]


def speed(folder, seconds):
    (folder / "send.lua").write_text(_SEND_EACH_IN_TURN)
    lines = []
    for name, rows, labels in cases():
        _, training, questions = prepared(folder, rows, labels)
        (folder / "bodies").write_text("\n".join(map(json.dumps, questions)))
        rates = []
        tuned, plain = folder / "model.nk", folder / "plain.nk"
        for contender in (server(tuned, training, pooled=False), server(tuned, training), server(tuned), server(plain)):
            with contender as (port, _):
                rates.append([requests_a_second(port, clients, folder, seconds) for clients in (1, 32)])
        size = "{:,} x {}".format(*training[0].shape)
        for clients, peer, *others in zip((1, 32), *rates, strict=True):
            cells = [f"{rate:,.0f} ({rate / peer:.1f}×)" for rate in others]
            lines.append([f"{name}, {size}", clients, f"{peer:,.0f}", *cells])
    header = ["Examples", "Clients", "scikit-learn", "scikit-learn, pooled", "nearkin, tuned", "nearkin, plain"]
    return markdown_table(header, lines)


def soak(folder, seconds, clients=32):
    """Each client asks for predictions and explanations in turn, and checks every answer against the library's."""
    name, rows, labels = list(cases())[-1]
    model, _, questions = prepared(folder, rows, labels)
    truths = [model.predict_proba(question["rows"]).tolist() for question in questions]

    def client(turn):
        connection, count = http.client.HTTPConnection("127.0.0.1", port, timeout=60), 0
        while time.monotonic() < end:
            count, turn = count + 1, (turn + 1) % len(questions)
            explains, in_full = count % 10 == 0, count % 10 == 5
            body = json.dumps(questions[turn] | {"probabilities": True} if in_full else questions[turn]).encode()
            connection.request("POST", "/explain" if explains else "/predict", body)
            answer = json.load(connection.getresponse())
            if explains:
                assert answer["explanations"][0]["probabilities"][0]["probability"] == max(truths[turn][0])
            else:
                assert answer["predictions"] == [model.classes_[np.argmax(truths[turn])]]
                assert not in_full or answer["probabilities"] == truths[turn]
        return count

    with server(folder / "model.nk") as (port, pid), ThreadPoolExecutor(clients) as pool:
        end, sizes = time.monotonic() + seconds, []
        counts = pool.map(client, range(clients))
        for _ in range(6):
            time.sleep(seconds / 6)
            sizes.append(int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024)
        total = sum(counts)
    memory = ", ".join(f"{size:.0f}" for size in sizes)
    return (
        f"{clients} clients made {total:,} requests of the {name} model in {seconds} s, a tenth of them to `/explain`. "
        f"None failed, and every\nlabel and probability equalled the library's. "
        f"The server's memory, every {seconds / 6:g} s:\n{memory} MB."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "soak"])
    parser.add_argument("--write", action="store_true", help="put the result in docs/serving.md")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        text = speed(Path(scratch), 1) if arguments.part == "speed" else soak(Path(scratch), 30)
    print(text)
    if arguments.write:
        write_section("serving.md", arguments.part, text)
