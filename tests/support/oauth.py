"""An OAuth token endpoint on loopback, whose signed tokens a real broker checks."""

import base64
import json
import os
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from roost.bus.kafka.config import OAuthClient
from roost.sandbox.certificates import write_identity
from roost.sandbox.processes import LOOPBACK

AUDIENCE = "kafka"
SECRET = "hunter2:+ é"


def _encoded(raw):
    return base64.urlsafe_b64encode(raw).rstrip(b"=").decode()


class Issuer:
    """`asked` has each request's form. `answer` takes the place of every token while it is set."""

    def __init__(self, folder):
        self._folder, self._key = folder, rsa.generate_private_key(65537, 2048)
        self.life_s, self.secret, self.answer, self.asked = 3600, SECRET, None, []
        modulus = _encoded(self._key.public_key().public_numbers().n.to_bytes(256))
        self.keys_file = folder / "jwks.json"
        key = {"kty": "RSA", "kid": "one", "alg": "RS256", "n": modulus, "e": "AQAB"}
        self.keys_file.write_text(json.dumps({"keys": [key]}))

    def token(self, subject, life_s, audience=AUDIENCE):
        now = int(time.time())
        claims = {"sub": subject, "aud": audience, "iat": now - 60, "exp": now + life_s}
        parts = {"alg": "RS256", "kid": "one"}, claims
        text = ".".join(_encoded(json.dumps(part).encode()) for part in parts)
        signature = self._key.sign(text.encode(), padding.PKCS1v15(), hashes.SHA256())
        return f"{text}.{_encoded(signature)}"

    def client(self, name, **more):
        secret_file = self._folder / f"{name}.secret"
        secret_file.write_text(f"{SECRET}\n", encoding="utf-8")
        return OAuthClient(self.url, name, secret_file, **{"ca_file": self._ca_file} | more)

    def __enter__(self):
        issuer = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                form = dict(
                    parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())
                )
                status, body = issuer._grant(self.headers["Authorization"], form)
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._ca_file, key_file = write_identity(self._folder)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self._ca_file, key_file)
        self._server = ThreadingHTTPServer((LOOPBACK, 0), Handler)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"https://{LOOPBACK}:{self._server.server_port}/token"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _grant(self, authorization, form):
        self.asked.append(form)
        if self.answer:
            return self.answer
        login = base64.b64decode(authorization.removeprefix("Basic ")).decode()
        name, secret = map(unquote_plus, login.split(":"))
        if secret != self.secret or form["grant_type"] != "client_credentials":
            refusal = {"error": "invalid_client", "error_description": f"not {secret}"}
            return 401, json.dumps(refusal).encode()
        token = self.token(name, self.life_s, form.get("audience", AUDIENCE))
        return 200, json.dumps({"access_token": token, "expires_in": self.life_s}).encode()


def made_up_aws_credentials(monkeypatch, folder):
    """Static ones, and nowhere else for the SDK to look: no file, role or metadata address."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG":
        monkeypatch.setenv(name, str(folder / "absent"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "MADEUP")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
