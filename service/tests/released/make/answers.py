"""Records what the release answers about its own files, apart from what depends on the day."""

import http.server
import json
import shutil

from database import NEW, PARSER
from messages import build, offer
from release import FIXTURES, Service, run, save, scratch

SEARCHES = ["q=chain", "q=SIGsegv+int8", "q=centroid", "q=unmerge+TARGET", "subject=parser", "verdict=hang"]
STATES = ["active", "all", "open", "reported", "ignored", "fixed", "declined", "regressed"]
ORDERS = ["gravity", "newest", "subject", "count", "size", "last-seen"]
CHECKS = [
    "valid.spvasm --subject tool --subject exact --subject lenient",
    "valid.spvasm --subject tool --skip-block-layout",
    "valid.spvasm --subject tool --scalar-block-layout --target-env vulkan1.1",
    "broken.spvasm --subject lenient --broken dominance",
]


def without(value, *fields):
    return {key: part for key, part in value.items() if key not in fields}


def names():
    return json.loads((FIXTURES / "names.json").read_text())["bugs"]


def routes(service):
    answers = {
        route: service.get(route) for route in ["/bugs", "/counts", "/tasks", "/artifacts", "/workers", "/signatures"]
    }
    answers["/runs"] = without(service.get("/runs"), "days")
    for span in ["2h", "30d"]:
        answers[f"/overview?range={span}"] = without(
            service.get(f"/overview?range={span}"), "news", "news_count", "idle"
        )
    shown = set()
    for id in range(1, max(names().values()) + 1):
        bug = without(service.get(f"/bugs/{id}"), "similar")
        answers[f"/bugs/{id}"] = bug if bug["id"] == id else {"id": bug["id"]}
        shown |= {each["id"] for each in [bug["original"], bug["reduced"]] if each}
    for id in range(1, max(shown) + 10):
        try:
            found = service.get(f"/findings/{id}")
        except RuntimeError:
            continue
        answers[f"/findings/{id}"] = {"id": id, "bug": found["bug"]} if id in shown else found
    hits = lambda bugs: [each | {"bug": {"id": each["bug"]["id"]}} for each in bugs]
    for each in answers["/runs"]["runs"]:
        for route in [f"/runs/{each['id']}", f"/sightings?run={each['name']}"]:
            answer = service.get(route)
            answers[route] = answer | {"bugs": hits(answer["bugs"])}
    for route in ["/corpus?target=parser", "/corpus?target=parser&since=1", "/corpus?target=naga"]:
        answers[route] = service.get(route)
    answers["/steering?subject=tool&fingerprint=f2"] = service.get("/steering?subject=tool&fingerprint=f2")
    lists = SEARCHES + [f"state={state}" for state in STATES] + [f"sort={order}" for order in ORDERS]
    for query in lists + ["sort=count&reverse=true", "page=2&per_page=5"]:
        answers[f"/bugs?{query}"] = [{"id": bug["id"]} for bug in service.get(f"/bugs?{query}")]
    return answers


def grouping(service):
    """For each bug's number, the bug that it leads to and what that holds."""
    bugs = {f"/bugs/{id}": service.get(f"/bugs/{id}") for id in names().values()}
    only = lambda value, *fields: {field: value[field] for field in fields}
    return {
        route: only(bug, "id", "state", "link", "count")
        | {"signatures": [only(each, "id") for each in bug["signatures"]]}
        | {"history": [only(each, "kind", "undoable") for each in bug["history"]]}
        for route, bug in bugs.items()
    }


def undoings(events):
    """What each event's undoing changes, in a copy of its own."""
    for event in events:
        with scratch("spvtrip.db") as folder, Service(folder) as service:
            before = grouping(service)
            service.post(f"/events/{event}/undo")
            yield (
                f"/events/{event}/undo",
                {route: bug for route, bug in grouping(service).items() if bug != before[route]},
            )


def leases(service, offered):
    tasks = []
    while lease := service.post("/leases", offered):
        tasks.append(lease["task"])
    return {"offer": offered, "tasks": tasks}


def webhook():
    heard = []

    class Hook(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            heard.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(204)
            self.end_headers()

    with (
        http.server.HTTPServer(("127.0.0.1", 0), Hook) as hook,
        scratch("spvtrip.db") as folder,
        Service(
            folder, "--webhook", f"http://127.0.0.1:{hook.server_port}/", "--public-url", "https://bugs.example.org"
        ),
    ):
        hook.handle_request()
    return heard[0]


def commands():
    with scratch("spvtrip.db") as folder:
        shutil.copytree(FIXTURES / "config", folder, dirs_exist_ok=True)
        answers = {line: run(folder, *line.split()).stdout for line in ["bugs", "token list"]}
        answers["bugs --json"] = json.loads(run(folder, "bugs", "--json").stdout)
        answers["export"] = {}
        for name in ["real", "minor", "bytes"]:
            run(folder, "export", names()[name], "-o", name)
            answers["export"][name] = sorted(file.name for file in (folder / name).iterdir())
        subjects = json.loads(run(folder, "subjects", "--json").stdout)
        ours = [row for row in subjects if row["name"] in ["tool", "lenient", "exact", "absent", "parser"]]
        answers["subjects --json"] = [without(row, "problem") if row["problem"] else row for row in ours]
        answers["check --json"] = {}
        for line in CHECKS:
            ran = run(folder, "check", "--json", *line.split(), check=False)
            answers["check --json"][line] = {
                "status": ran.returncode,
                "lines": list(map(json.loads, ran.stdout.splitlines())),
            }
    return answers


def record():
    with scratch("spvtrip.db") as folder, Service(folder) as service:
        answers = routes(service)
        save("answers/routes.json", answers)
        save("answers/leases.json", leases(service, offer(NEW, PARSER, targets=["naga", "parser"])))
    events = [
        event["id"] for bug in answers.values() if "history" in bug for event in bug["history"] if event["undoable"]
    ]
    save("answers/undo.json", dict(undoings(sorted(events))))
    save("answers/webhook.json", webhook())
    save("answers/commands.json", commands())

    with scratch("bundle") as folder, Service(folder) as service:
        run(folder, "submit", "bundle", "--server", service.url)
        answers = {route: service.get(route) for route in ["/bugs", "/workers", "/signatures"]}
        answers["/runs"] = without(service.get("/runs"), "days")
        answers["/findings/1"] = service.get("/findings/1")
        steering = "/steering?subject=naga&fingerprint=" + answers["/findings/1"]["build"]["fingerprint"]
        save("answers/bundle.json", answers | {steering: service.get(steering)})
    with scratch("artifacts") as folder, Service(folder) as service:
        run(folder, "submit", "artifacts", "--server", service.url, "--wait", "0")
        save("answers/artifact.json", leases(service, offer(build(1, "naga"), targets=["naga"])))
