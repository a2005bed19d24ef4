import json
import subprocess
import sys

import httpx


def api_command(folder):
    flags = "--listen", "127.0.0.1:0", "--data-dir", folder
    return [sys.executable, "-m", "roost", "api", *flags]


def test_roost_api_serves_until_sigterm_even_with_a_stream_open(recorder, tmp_path):
    with subprocess.Popen(api_command(tmp_path), stderr=subprocess.PIPE) as process:
        try:
            url = (
                json.loads(process.stderr.readline())["url"] + "/api/v1/clusters/prod/moves/stream"
            )
            with httpx.stream("GET", url, timeout=60, trust_env=False) as response:
                process.terminate()
                assert b"event: ready" in response.read()
            assert process.wait(60) == 0
        finally:
            process.kill()
        assert b"Traceback" not in process.stderr.read()


def test_it_creates_no_database(tmp_path):
    ran = subprocess.run(api_command(tmp_path), capture_output=True, timeout=120)
    assert ran.returncode == 2 and b"there is no database" in ran.stderr
    assert not list(tmp_path.iterdir())
