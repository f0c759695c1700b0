"""The calls of agent.sh for a vehicle with a Secondary. Each one starts the Secondary afresh."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

FILE = Path("provisioning.json")
PRIMARY, SECONDARY = Path("primary/vehicle.toml"), Path("secondary/vehicle.toml")


def agent(command: str, config: Path, *more: str) -> list[str]:
    return ["pqota-vehicle", command, *more, "--config", str(config)]


def provision(file: str, verification: str) -> int:
    FILE.write_bytes(Path(file).read_bytes())
    SECONDARY.parent.mkdir()
    ecu = secondary_id()
    SECONDARY.write_text(
        f'ecu = "{ecu}"\nverification = "{verification}"\nlisten = "127.0.0.1:0"\n'
    )
    return subprocess.call(agent("provision", SECONDARY, str(FILE)))


def poll() -> int:
    with running_secondary() as address:
        is_new = not PRIMARY.exists()
        PRIMARY.parent.mkdir(exist_ok=True)
        PRIMARY.write_text(f'[secondaries]\n"{secondary_id()}" = "http://{address}"\n')
        if is_new:
            subprocess.check_call(agent("provision", PRIMARY, str(FILE)))
        return subprocess.call(agent("update", PRIMARY))


def relay() -> int:
    """Play a Primary that checks nothing, and that goes on whatever the Secondary refuses."""
    file = json.loads(FILE.read_bytes())
    server, base = file["url"].removeprefix("http://"), f"/v1/ota/{file['program']}"
    folders = {"director": f"{base}/director/{file['vehicle']}", "image": f"{base}/image"}
    key = hashlib.sha256(f"pqota link\0{file['token']}".encode()).hexdigest()

    def fetch(repository: str, name: str) -> str:
        return request(server, f"{folders[repository]}/metadata/{name}").decode()

    with running_secondary() as address:

        def tell(operation: str, body: bytes | dict[str, Any] = b"") -> Any:
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            answer = json.loads(request(address, f"/v1/link/{operation}", iter([data]), key))
            if refusal := answer.get("rejection"):
                sys.stdout.write(f"{operation}: {refusal['code']}: {refusal['detail']}\n")
            return answer

        hello = tell("hello")["hello"]
        roots: dict[str, dict[str, str]] = {repository: {} for repository in folders}
        for repository, version in hello["root_versions"].items():
            while root := fetch(repository, name := f"{(version := version + 1)}.root.json"):
                roots[repository][name] = root
        nonces = json.dumps({"nonces": [hello["nonce"]]}).encode()
        time = request(server, f"{base}/director/time", nonces).decode()
        if "rejection" in tell("sync", {"files": roots, "time": time}):
            return 1
        files: dict[str, dict[str, str]] = {repository: {} for repository in folders}
        for repository, held in files.items():
            wanted = {"timestamp.json": "timestamp.json"}
            while wanted:
                name, versioned = wanted.popitem()
                if text := fetch(repository, versioned):
                    held[name] = text
                    listed = signed(text).get("meta", {}).items()
                    wanted |= {each: f"{entry['version']}.{each}" for each, entry in listed}
        tell("evaluate", {"files": files})
        for name, entry in signed(files["director"].get("targets.json")).get("targets", {}).items():
            path = f"{base}/image/targets/{entry['hashes'].get('sha256')}.{name}"
            tell("stage", request(server, path))
            tell("verify", image_of(name, entry["custom"]))
            tell("commit")
    return 0


def image_of(name: str, custom: dict[str, Any]) -> dict[str, Any]:
    ours = custom["x-pqota"]
    image = ours.get("image", {"length": 0, "hashes": {}})
    described = {"length": image["length"], "sha256": image["hashes"].get("sha256")}
    return {"name": name, "release": custom["releaseCounter"], "label": ours["label"], **described}


def signed(text: str | None) -> Any:
    return json.loads(text)["signed"] if text and text.startswith("{") else {}


def secondary_id() -> str:
    return str(next(e["id"] for e in json.loads(FILE.read_bytes())["ecus"] if not e["primary"]))


def request(host: str, path: str, body: Any = None, key: str = "") -> bytes:
    with closing(HTTPConnection(host)) as connection:
        method, headers = "GET" if body is None else "POST", {"Authorization": f"Bearer {key}"}
        connection.request(method, path, body, headers)
        reply = connection.getresponse()
        return reply.read() if reply.status == 200 else b""


@contextmanager
def running_secondary() -> Iterator[str]:
    with subprocess.Popen(agent("run", SECONDARY), stderr=subprocess.PIPE, text=True) as process:
        try:
            listening = next(line for line in process.stderr or () if line.startswith("listening"))
            yield f"127.0.0.1:{listening.split()[-1]}"
        finally:
            process.terminate()


if __name__ == "__main__":
    call, *words = sys.argv[1:]
    sys.exit(provision(*words) if call == "provision" else poll() if call == "poll" else relay())
