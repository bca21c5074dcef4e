"""Fetching by build ID, from a server that each test starts on the loopback address."""
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from support import functions, need, probedump, run
from support.perf import Recording, build_id


def client_of(port, folder):
    return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1",
            "DEBUGINFOD_CACHE_PATH": str(folder / "cache"), "DEBUGINFOD_RETRY_LIMIT": "0",
            "HOME": str(folder)}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path.rpartition("/")[2])
        body = self.server.files.get(self.path)
        self.send_response(200 if body else 404)
        self.send_header("Content-Length", str(len(body or b"")))
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


class Server(HTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.files, self.asked = {}, []
        self.env = client_of(self.server_port, folder)

    def offer(self, program, kind, body):
        self.files[f"/buildid/{build_id(program)}/{kind}"] = body


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as started:
        threading.Thread(target=started.serve_forever, args=[0.01]).start()
        yield started
        started.shutdown()


@pytest.fixture
def folder(case, server):
    """The server has the debug file of `full`."""
    folder = case("debug_files")
    server.offer(folder / "full", "debuginfo", (folder / "full.debug").read_bytes())
    return folder


def located(program, **options):
    result = probedump("--probes", "-l", "--format=json", program, **options)
    return [{**item, "file": None} for item in result.json()], result.stderr


def test_elfutils_own_client_takes_the_server(folder, server):
    need("debuginfod-find")
    (path,) = run("debuginfod-find", "debuginfo", folder / "stripped", env=server.env).lines
    run("cmp", path, folder / "full.debug")


@pytest.mark.parametrize("name", ["stripped", "bare"])
def test_debug_file_is_fetched_once(folder, server, name):
    for _ in range(2):
        assert located(folder / name, env=server.env) == located(folder / "full")
    assert server.asked == ["debuginfo"]


def test_verify_counts_what_the_server_has(folder, server):
    probedump("--verify", folder / "stripped", status=1)
    probedump("--verify", folder / "stripped", env=server.env)


def test_nothing_is_fetched_or_loaded_without_need(folder, server, tmp_path):
    run("strip", "-g", folder / "full", "-o", tmp_path / "no-dwarf")
    for arguments in [["--probes", "-l", "full"], ["--probes", "-l", "stripped-linked"],
                      ["--descriptors", "stripped"], ["--probes", tmp_path / "no-dwarf"]]:
        result = probedump(*arguments, cwd=folder, env={**server.env, "LD_DEBUG": "files"})
        assert "libdebuginfod" not in result.stderr and "libelf" in result.stderr
    assert not server.asked
    assert located(tmp_path / "no-dwarf", env=server.env) == located(folder / "full")


@pytest.mark.parametrize("sent, message", [
    (lambda folder: (folder / "other.debug").read_bytes(), "another build"),
    (lambda folder: (folder / "full.debug").read_bytes()[:999], "not a whole ELF file"),
    (lambda folder: None, None)], ids=["other", "cut", "none"])
def test_only_that_build_is_taken(folder, server, sent, message):
    server.offer(folder / "full", "debuginfo", sent(folder))
    result = probedump("--probes", folder / "bare", env=server.env, status=1)
    assert server.asked and not result.stdout
    assert message in result.stderr if message else "debuginfod" not in result.stderr


def test_server_that_is_down(case, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        result = probedump("--probes", case("debug_files") / "bare", status=1,
                           env=client_of(unheard.getsockname()[1], tmp_path))
    assert "Connection refused" in result.stderr and not result.stdout


@pytest.mark.parametrize("sent, is_found", [("stripped", True), ("other", False)])
def test_binary_of_a_recording_is_fetched(folder, server, tmp_path, sent, is_found):
    program = tmp_path / "ran"
    shutil.copy(folder / "full", program)
    recording = Recording()
    bias = recording.load(program)
    for _ in range(9):
        recording.sample(bias + functions(program)["main"].address)
    recording.write(tmp_path / "perf.data")
    program.unlink()
    server.offer(folder / "full", "executable", (folder / sent).read_bytes())
    result = probedump("--samples=perf.data", "--hot", "--format=json", cwd=tmp_path,
                       env=server.env, status=0 if is_found else (1, 2))
    assert [(item["function"], item["samples"])
            for item in result.json("hot-function")] == [("main", 9)] * is_found
    assert ("another build" in result.stderr) != is_found
