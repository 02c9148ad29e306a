"""What a worker would send for an imaginary subject, `tool`. Each log gives its signature."""

import base64
import datetime
import struct


def encode(data):
    return base64.b64encode(data).decode()


def module(nops, **rules):
    """A function of `nops` times OpNop."""
    start = [(17, 1), (17, 5), (14, 0, 1), (19, 1), (33, 2, 1), (54, 1, 3, 0, 2), (248, 4)]
    words = [0x07230203, 0x00010000, 0, 5, 0]
    for opcode, *operands in start + [(0,)] * nops + [(253,), (56,)]:
        words += [(len(operands) + 1) << 16 | opcode, *operands]
    return {"module": {"spv": encode(struct.pack(f"<{len(words)}I", *words)), "env": "spv1.0", **rules}}


def build(minor, subject="tool"):
    return {"subject": subject, "version": f"1.{minor}", "fingerprint": f"f{minor}", "built": "2020-01-01T00:00:00Z"}


def offer(*builds, targets=()):
    return {"worker": "node", "builds": builds, "targets": targets}


def outcome(verdict, cause, log=None, subject="tool", step="read", **more):
    signature = f"{subject}: {step}: {verdict}: {cause}"
    return {"verdict": verdict, "signature": signature, "summary": cause, "step": step, "log": log or cause, **more}


def panic(message, **more):
    return outcome("crash", f"panic in a.rs: {message}", f"panicked at src/a.rs:7:1:\n{message}\n", **more)


def signal(name):
    return outcome("crash", name, f"[spvtrip] ended: {name}\n", provisional=True)


def finding(outcome, input=None):
    return {"input": input or module(6), "outcome": outcome, "origin": "seed 7"}


def trial(outcome, failures=3, runs=3):
    return {"runs": runs, "failures": failures, "outcome": outcome}


def shrunk(outcome, trigger=(), input=None, **counts):
    return {"input": input or module(1), "trial": trial(outcome, **counts), "trigger": trigger}


def batch(worker, sequence, *tallies, run="night", ending=None):
    # A worker that has not ended is lost by now, and so it stays.
    at = (datetime.datetime.now(datetime.UTC) - datetime.timedelta(minutes=10)).isoformat()
    worker = {"id": worker, "run": run, "host": "node", "shard": 3, "jobs": 2, "seed": 2**64 - 1, "started": at}
    return {"worker": worker, "sequence": sequence, "at": at, "tallies": tallies, "ending": ending}
