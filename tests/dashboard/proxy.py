"""A real nginx that ends TLS in front of the API, with what docs/api.md gives and no more."""

import os
from contextlib import contextmanager

from roost.sandbox.certificates import write_identity
from roost.sandbox.install import install
from roost.sandbox.processes import Supervisor, accepts_connections, free_port

# As root it looks up the group `nobody`, which Debian lacks, even with no worker to give it to.
_USER = "user root;" if os.geteuid() == 0 else ""
_CONFIG = """
{user} daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path fastcgi; scgi_temp_path scgi; uwsgi_temp_path uwsgi;
  server {{
    listen 127.0.0.1:{port} ssl;
    http2 on;
    ssl_certificate {certificate}; ssl_certificate_key {key};
    location /{prefix} {{
      proxy_pass http://127.0.0.1:{upstream}/;
      proxy_set_header Host $http_host;
    }}
  }}
}}
"""


@contextmanager
def tls_proxy(upstream, prefix=""):
    """Gives the proxy's port. With a `prefix` such as `roost/`, it serves nothing above that."""
    program, port = install("nginx", ["nginx=1.31"]) / "sbin" / "nginx", free_port()
    with Supervisor() as supervisor:
        certificate, key = write_identity(supervisor.folder)
        config = supervisor.folder / "nginx.conf"
        config.write_text(
            _CONFIG.format(
                user=_USER,
                port=port,
                certificate=certificate,
                key=key,
                prefix=prefix,
                upstream=upstream,
            )
        )
        command = [program, "-p", supervisor.folder, "-c", config, "-e", "stderr"]
        supervisor.start("nginx", command, lambda: accepts_connections(port))
        yield port
