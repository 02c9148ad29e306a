"""Makes the bundle and the cargo-fuzz artifact. Both are small, and name no path of the machine."""

import base64
import hashlib
import itertools
import json
import random
import shutil

from messages import encode
from release import FIXTURES, REPOSITORY, Service, run, scratch, wait_until


def bundle():
    for seed in itertools.count(1):
        with scratch() as folder:
            (folder / "modules").mkdir()
            shutil.copy(REPOSITORY / "cases/faults/centroid-input.spvasm", folder / "modules")
            options = f"--subject naga --time 1s --jobs 1 --size 20 --only int16,structs,switches --corpus modules --seed {seed}"
            run(folder, "worker", *options.split(), "--run", "offline", "--spool", "bundle")
            text = "".join(file.read_text() for file in (folder / "bundle").iterdir())
            if '"repeats":[{' in text and "panicked" not in text and len(text) < 40_000:
                return shutil.copytree(folder / "bundle", FIXTURES / "bundle")
        assert seed < 20


def artifact():
    """Has the service find bytes on which the `naga` target fails, and writes the target's three files."""
    choices = random.Random(1)
    inputs = [choices.randbytes(160) for _ in range(300)]
    inputs = {f"crash-{hashlib.sha1(data).hexdigest()}": data for data in inputs}
    with scratch() as folder:
        with Service(folder) as service:
            for name, data in inputs.items():
                last = service.post("/artifacts", {"name": name, "bytes": encode(data), "target": "naga"})
        with Service(folder, jobs=1) as service:
            wait_until(lambda: service.get(f"/artifacts/{last['id']}")["progress"] == "done")
            found = [service.get(f"/bugs/{bug['id']}")["original"] for bug in service.get("/bugs")]
    # A module without its .json file would not be judged for Vulkan. A crash's log has paths.
    found = [each for each in found if each["input"]["module"]["env"].startswith("vulkan")]
    found = min(
        (each for each in found if each["outcome"]["verdict"] != "crash"), key=lambda each: each["instructions"]
    )
    [name] = [name for name in inputs if name in found["origin"]]
    file, data, case = FIXTURES / "artifacts/naga" / name, inputs[name], found["input"]["module"]
    file.parent.mkdir(parents=True)
    file.write_bytes(data)
    file.with_suffix(".spv").write_bytes(base64.b64decode(case.pop("spv")))
    file.with_suffix(".json").write_text(json.dumps(case | {"subject": "naga"}, indent=2, sort_keys=True) + "\n")
