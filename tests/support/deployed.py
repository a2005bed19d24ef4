"""roost as a user runs it: in processes of its own, looked at through its command line."""

import json
import re
from contextlib import contextmanager

from aiokafka import AIOKafkaConsumer, TopicPartition

from roost.sandbox.processes import Supervisor
from roost.sandbox.services import ROOST, is_ready, start_service
from tests.support.waiting import wait_until

EAGER = ["--apply", "--rate=1000/m"]
_TROUBLE = re.compile(r"warning|error|missed|refused|expired|stuck")


class Deployed:
    def __init__(self, supervisor, storage=None, roost=ROOST):
        self.supervisor, self.roost = supervisor, roost
        self.storage = storage or f"--data-dir={supervisor.folder / 'data'}"
        self.urls = {}

    def start(self, name, *arguments, roost=None):
        process, self.urls[process] = start_service(
            self.supervisor, name, *arguments, roost=roost or self.roost
        )
        return process

    def start_run(self, cluster, *arguments):
        kubeconfig = f"--kubeconfig={cluster.kubeconfig}"
        return self.start("run", kubeconfig, self.storage, "--settle=0", *arguments)

    def wait(self, check, what, timeout=90):
        """A failure shows the troubles and the end of each service's log."""
        try:
            return wait_until(check, what, timeout)
        except Exception:
            for process in self.urls:
                lines = process.log.read_text().splitlines()
                troubles = [line for line in lines if _TROUBLE.search(line)]
                print(process.log.name, *troubles[:20], "...", *lines[-10:], sep="\n")
            raise

    def wait_ready(self, *processes):
        """For these services, or else for all."""
        urls = [self.urls[process] for process in processes or self.urls]
        self.wait(lambda: all(map(is_ready, urls)), "the services to be ready")

    def command(self, *arguments, **options):
        return self.supervisor.run([*self.roost, *arguments], **options)

    def json(self, *arguments):
        return json.loads(self.command(*arguments, "-o", "json"))

    def moves(self):
        return self.json("history", self.storage)["moves"]

    def wait_landed(self, count):
        def landed():
            moves = self.moves()
            return sum(move["state"] == "landed" for move in moves) >= count and moves

        return self.wait(landed, f"{count} landed moves")


@contextmanager
def deployed(**options):
    with Supervisor() as supervisor:
        yield Deployed(supervisor, **options)


async def everything_on(kafka, topic):
    async with AIOKafkaConsumer(bootstrap_servers=kafka) as consumer:
        partition = TopicPartition(topic, 0)
        consumer.assign([partition])
        await consumer.seek_to_beginning(partition)
        end = (await consumer.end_offsets([partition]))[partition]
        values = []
        while await consumer.position(partition) < end:
            values.append((await consumer.getone()).value.decode())
        return "\n".join(values)
