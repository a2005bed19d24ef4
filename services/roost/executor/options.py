"""How an executor is set up. The command line can build these without loading the service."""

from urllib.parse import urlsplit

from roost.domain.value import Value

DEFAULT_SERVICE = "roost-steering"


class SteeringOptions(Value, frozen=True):
    listen: tuple[str, int]
    url: str | None = None
    """`https://HOST:PORT`, which the executor registers itself."""
    service: str = DEFAULT_SERVICE
    """Without a URL, the Service through which the registered webhook is called."""

    def host(self, namespace: str) -> str:
        """The name that the API server expects in the certificate."""
        return urlsplit(self.url or "").hostname or f"{self.service}.{namespace}.svc"
