"""NewHope's known answers, and the test program in native/newhope that reproduces them."""

import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from support.requirements import lacking

NATIVE = Path(__file__).parents[2] / "native"
SOURCES = [NATIVE / f"newhope/{name}.c" for name in ("coding", "hash", "kem", "ring", "sample")]
LIBRARY = [*SOURCES, NATIVE / "src/portable/keccak.c"]
PROGRAM = NATIVE / "newhope/exchanges.c"
VARIANTS = ["newhope-512-cpa", "newhope-512-cca", "newhope-1024-cpa", "newhope-1024-cca"]


class Drbg:
    """AES-256 CTR_DRBG (SP 800-90A) with no derivation function, as NIST's generators use it."""

    def __init__(self, seed):
        self._key, self._counter = bytes(32), 0
        self._update(seed)

    def _blocks(self, count):
        counters = ((self._counter + i + 1) % 2**128 for i in range(count))
        plain = b"".join(counter.to_bytes(16) for counter in counters)
        self._counter += count
        return Cipher(algorithms.AES(self._key), modes.ECB()).encryptor().update(plain)

    def _update(self, data):
        state = bytes(a ^ b for a, b in zip(self._blocks(3), data, strict=True))
        self._key, self._counter = state[:32], int.from_bytes(state[32:])

    def draw(self):
        drawn = self._blocks(2)
        self._update(bytes(48))
        return drawn


@dataclass(frozen=True, repr=False)
class Answer:
    variant: str
    keypair_seed: bytes
    seed: bytes
    public_key: bytes
    secret_key: bytes
    ciphertext: bytes
    shared: bytes


def known_answers(variant):
    name = f"newhope/{variant.replace('-', '')}.rsp"
    path = Path(os.environ.get("PQOTA_VECTORS", ""), name)
    if not path.is_file():
        lacking(f"set PQOTA_VECTORS to a folder that holds {name}")
    answers = []
    for record in path.read_text().strip().split("\n\n")[1:]:
        seed, *outputs = (bytes.fromhex(line.split()[2]) for line in record.splitlines()[1:])
        random = Drbg(seed)
        d = random.draw()
        z = random.draw() if variant.endswith("cca") else bytes(32)
        answers.append(Answer(variant, d + z, random.draw(), *outputs))
    assert len(answers) >= 20
    return answers


def shake(data):
    return hashlib.shake_256(data).digest(32)


def tool(name, package):
    return shutil.which(name) or lacking(f"{name}: install Debian's {package}")


def build(compiler, output, *arguments):
    command = [compiler, "-std=c11", f"-I{NATIVE}/include", f"-I{NATIVE}/newhope", "-o", output]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return output


def run_exchanges(command, requests):
    """A request is a variant and its 96 random bytes."""
    joined = b"".join(bytes([VARIANTS.index(variant)]) + seeds for variant, seeds in requests)
    return subprocess.run(command, input=joined, capture_output=True, check=False, timeout=300)


def check_known_answers(command):
    answers = [answer for variant in VARIANTS for answer in known_answers(variant)]
    done = run_exchanges(command, [(a.variant, a.keypair_seed + a.seed) for a in answers])
    assert (done.returncode, done.stderr) == (0, b"")
    rest = done.stdout
    for answer in answers:
        # CPA decryption absorbs an error of 1 in U only by luck, so that secret is not predicted.
        expected = answer.public_key + answer.secret_key + answer.ciphertext + 2 * answer.shared
        if answer.variant.endswith("cca"):
            altered = bytes([answer.ciphertext[0] ^ 1]) + answer.ciphertext[1:]
            assert rest[len(expected) :][:32] == shake(answer.secret_key[-32:] + shake(altered))
        assert rest[: len(expected)] == expected, answer.variant
        rest = rest[len(expected) + 32 :]
    assert rest == b""
