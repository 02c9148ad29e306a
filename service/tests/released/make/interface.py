"""Records the names that the user docs show, and that `--help` and the OpenAPI document list for them."""

import hashlib
import json
import re

from release import REPOSITORY, Service, run, save, scratch

UNLISTED_SUBJECTS = ["codec-decode", "linked-spirv-val", "mlir-22", "llvm-spirv-15"]
PROFILES = ["any", "vulkan", "kernel", "runnable", "runnable-kernel"]


def document(name):
    return (REPOSITORY / "docs" / name).read_text()


def listed(page, heading):
    """The names with which the items of the list under this heading start."""
    section = document(page).split(f"## {heading}\n")[1].split("\n#")[0]
    starts = re.findall(r"(?m)^- ((?:`[^`]+`(?:, | and )?)+)", section)
    return [name for start in starts for name in re.findall(r"`([^`]+)`", start)]


def commands(folder, words=()):
    help = run(folder, *words, "--help").stdout
    options = {}
    for short, long, value, text in re.findall(
        r"(?ms)^ {2,6}(?:(-\w), )?(--[\w-]+)( <)?(.*?)(?=^ {2,6}-|^\S|\Z)", help
    ):
        text = " ".join(text.split())
        listed = re.search(r"\[possible values: (.*?)\]", text)
        variable = re.search(r"\[env: (\w+)", text)
        values = listed[1].split(", ") if listed else re.findall(r" - ([\w-]+):", text)
        option = {"short": short, "takes_value": bool(value), "variable": variable and variable[1], "values": values}
        options[long] = {key: part for key, part in option.items() if part}
    yield " ".join(words), {"usage": "spvtrip" + re.search(r"Usage: \S+(.*)", help)[1], "options": options}
    section = re.search(r"(?s)Commands:\n(.*?)\n\n", help)
    for name in re.findall(r"(?m)^  (\S+)", section[1] if section else ""):
        if name != "help":
            yield from commands(folder, (*words, name))


def without_prose(value):
    if isinstance(value, list):
        return [without_prose(part) for part in value]
    if not isinstance(value, dict):
        return value
    is_prose = lambda key: key in ["description", "summary", "operationId"] and isinstance(value[key], str)
    return {key: without_prose(part) for key, part in value.items() if not is_prose(key) and key != "tags"}


def record():
    with scratch() as folder, Service(folder) as service:
        save("interface/commands.json", dict(commands(folder)))
        api = without_prose(service.get("/openapi.json"))
        save("interface/paths.json", api["paths"])
        save("interface/schemas.json", api["components"]["schemas"])
        subjects = [row["name"] for row in json.loads(run(folder, "subjects", "--json").stdout)]
        features = run(folder, "gen", "--list-features").stdout
    migrations = sorted((REPOSITORY / "migrations").iterdir())
    keys = listed("reference/configuration.md", "Keys of a subject")
    names = {
        "subjects": [name for name in subjects if not re.search(r"-\d+$", name)] + UNLISTED_SUBJECTS,
        "profiles": PROFILES,
        "features": [line.split()[0] for line in features.splitlines()[1:]],
        "shells": ["bash", "zsh", "fish", "elvish", "powershell"],
        "verdicts": listed("reference/verdicts.md", "The verdicts"),
        "fuzz targets": listed("cargo-fuzz.md", "The targets"),
        "configuration": {"subjects.tool": keys, "targets.parser": ["binary", "timeout", "flags"]},
        "pages": [page.replace("ID", "1") for page in listed("file-a-bug.md", "The pages")],
        "metrics": listed("reference/service.md", "Monitoring"),
        "migrations": {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in migrations},
    }
    save("interface/names.json", names)
