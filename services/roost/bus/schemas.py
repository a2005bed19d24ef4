"""`python -m roost.bus.schemas DIR` writes the JSON Schema of each topic's messages."""

import argparse
import json
from pathlib import Path

import msgspec

from roost.domain.commands import CommandMessage
from roost.domain.events import MESSAGE_VERSION, EventMessage

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


def schema_files() -> dict[str, str]:
    messages = {"events": EventMessage, "commands": CommandMessage}
    return {
        f"{topic}.v{MESSAGE_VERSION}.json": (
            json.dumps(_DIALECT | msgspec.json.schema(message), indent=2) + "\n"
        )
        for topic, message in messages.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m roost.bus.schemas")
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in schema_files().items():
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
