"""The playground's server gives the library's answers, and only to its own page."""

import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor, wait
from urllib.parse import urlsplit

import pytest

import bellmap as bm
from tests.support.playground import playground

ASK = {"map": "S.T\n..G\nT = -2\ngamma = 0.9\nslip = 0.1\ngoal_reward = 10\n", "mode": "optimal"}
LEARN = {
    "mode": "learn",
    "learner": "dyna-q",
    "steps": 300,
    "seed": 2,
    "alpha": 0.5,
    "planning_steps": 3,
}


@pytest.fixture(scope="module")
def address(needs):
    with playground(needs) as found:
        yield urlsplit(found)


@pytest.fixture
def post(address):
    def send(body, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        text = body if isinstance(body, str) else json.dumps(ASK | body)
        sent = {"Origin": f"http://{address.netloc}"} | headers
        connection.request(
            "POST", "/scene", text, {name: value for name, value in sent.items() if value}
        )
        response = connection.getresponse()
        return response.status, response.read().decode()

    return send


@pytest.mark.parametrize("mode", ["optimal", "policy-iteration"])
def test_the_answer_is_the_librarys(post, mode):
    best = bm.solve(bm.gridworld(ASK["map"]), mode.replace("optimal", "auto"))
    assert json.loads(post({"mode": mode})[1])["verdict"][1:-1] in bm.verdict(best)


def test_only_its_own_page_is_answered(post, address):
    assert address.hostname == "127.0.0.1"
    assert post({})[0] == 200
    assert post({}, Origin="http://other.example")[0] == 403
    assert post({}, Origin=None)[0] == 403
    assert post({}, Host="other.example", Origin="http://other.example")[0] == 400


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"map": "." * 61}, "up to 60 x 60"),
        ({"map": "maps/secret.txt"}, "legend"),
        ({"map": "#"}, "no free cell"),
        ({"map": [1]}, "a map's text"),
        ({"map": "S.G\ngamma = 1\nstep_reward = 1"}, "Lower Gamma"),
        ({"map": "S.G\nslip = 7"}, "slip is 7"),
        ({"mode": []}, "the mode must be"),
        (LEARN | {"steps": 10**9}, "to 5,000,000"),
        (LEARN | {"planning_steps": 10**6}, "planning_steps"),
        ("[" * 5000, "not JSON"),
        (" " * 250_000, "too large"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_what_it_cannot_do_gets_a_message(post, body, cause):
    assert cause in json.loads(post(body)[1])["error"]


@pytest.mark.usefixtures("address")
def test_a_port_that_is_taken(run_cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = run_cli(f"play --no-browser --port {taken.getsockname()[1]}")
    assert (status, "choose another with --port" in err) == (2, True)


def test_a_dropped_request_prints_no_traceback(needs, capfd):
    with playground(needs) as found:
        address = urlsplit(found)
        with socket.create_connection((address.hostname, address.port)) as connection:
            head = (
                f"Host: {address.netloc}\r\nOrigin: http://{address.netloc}\r\nContent-Length: 99"
            )
            connection.sendall(f"POST /scene HTTP/1.1\r\n{head}\r\n\r\n{{".encode())
        for _ in range(2):
            again = http.client.HTTPConnection(address.netloc)
            again.request("GET", "/")
            assert again.getresponse().status == 200
    assert capfd.readouterr().err == ""


def test_the_status_says_what_an_answer_is_waiting_for(needs, monkeypatch, tmp_path):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with playground(needs) as url, ThreadPoolExecutor(1) as pool:
        host = urlsplit(url).netloc

        def ask(*request):
            connection = http.client.HTTPConnection(host)
            connection.request(*request, headers={"Origin": f"http://{host}"})
            return json.load(connection.getresponse())

        assert ask("GET", "/status") == {"notice": None}
        answer = pool.submit(ask, "POST", "/scene", json.dumps(ASK | LEARN))
        notices = set()
        while not wait([answer], timeout=0.05).done:
            notices.add(ask("GET", "/status")["notice"] or "")
        assert any(notice.startswith("Compiling the learner") for notice in notices)
        assert ask("GET", "/status") == {"notice": None}
