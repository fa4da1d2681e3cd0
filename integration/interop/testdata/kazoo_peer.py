"""Runs kazoo's recipes on request. peer_test.go describes the protocol."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Event, Lock, Thread

from kazoo.client import KazooClient
from kazoo.recipe import lock
from kazoo.recipe.election import Election

LOCKS = {"Lock": lock.Lock, "ReadLock": lock.ReadLock, "WriteLock": lock.WriteLock}
OUTPUT = Lock()


class Actor:
    """One contender, with a thread of its own."""

    def __init__(self, client: KazooClient, name: str) -> None:
        self.client = client
        self.name = name
        self.thread = ThreadPoolExecutor(max_workers=1)
        self.lock: lock.Lock | None = None
        self.release: Callable[[], object]

    def answer(self, call: str, verb: str, args: list[str]) -> None:
        try:
            reply = ["ok", *self.run(verb, args)]
        except Exception as error:
            reply = ["error", repr(error)]
        with OUTPUT:
            print(call, *reply, sep="\t", flush=True)

    def run(self, verb: str, args: list[str]) -> list[str]:
        match verb, *args:
            case ["connect"]:
                self.client.start(timeout=60)
            case ["acquire", "Election", path, *patterns]:
                self.elect(self.election(path, patterns))
            case ["acquire", kind, path, *patterns]:
                # Programs keep their lock object, and it creates its parent only once.
                self.lock = self.lock or LOCKS[kind](self.client, path, self.name, patterns)
                self.lock.acquire()
                self.release = self.lock.release
            case ["release"]:
                self.release()
            case ["participants", "Election", path, *patterns]:
                return self.election(path, patterns).contenders()
            case ["participants", kind, path, *patterns]:
                return LOCKS[kind](self.client, path, self.name, patterns).contenders()
            case _:
                raise ValueError(verb)
        return []

    def election(self, path: str, patterns: list[str]) -> Election:
        election = Election(self.client, path, self.name)
        if patterns:  # its constructor does not take them
            election.lock = lock.Lock(self.client, path, self.name, patterns)
        return election

    def elect(self, election: Election) -> None:
        outcome: SimpleQueue[Exception | None] = SimpleQueue()
        resigned = Event()

        def lead() -> None:
            outcome.put(None)
            resigned.wait()

        def campaign() -> None:
            try:
                election.run(lead)
            except Exception as error:
                outcome.put(error)

        Thread(target=campaign).start()
        if error := outcome.get():
            raise error
        self.release = resigned.set


def main() -> None:
    client = KazooClient(sys.argv[1], timeout=30)
    actors: dict[str, Actor] = {}
    for line in sys.stdin:
        call, name, verb, *args = line.rstrip("\n").split("\t")
        if name not in actors:
            actors[name] = Actor(client, name)
        actors[name].thread.submit(actors[name].answer, call, verb, args)
    os._exit(0)  # actors may still be waiting


if __name__ == "__main__":
    main()
