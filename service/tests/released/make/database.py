"""Makes the database: real bugs of naga first, then every other state, by playing the worker."""

import itertools
import json
import shutil

from messages import batch, build, encode, finding, module, offer, outcome, panic, shrunk, signal, trial
from release import FIXTURES, REPOSITORY, Service, run, save, scratch, sleep

TOKENS = {"ada": "person", "nightly": "worker", "former": "person"}
LEASE_SECONDS = 5
OLD, NEW, PARSER = build(1), build(2), build(1, "parser")
RULES = {
    "env": "vulkan1.1",
    "options": {"scalar_block_layout": True, "relax_block_layout": True},
    "broken": "dominance",
}
HANG = outcome("hang", "no end", "[spvtrip] ended: no end\n", provisional=True)


class Story:
    """Drives a service, and remembers each bug by a name that says what it is there for."""

    def __init__(self, service, bugs):
        self.service, self.bugs, self.outcomes, self.sequence = service, bugs, {}, itertools.count()

    def report(self, *findings, on=OLD, ending=None, **more):
        self.outcomes |= {each["outcome"]["signature"]: each["outcome"] for each in findings}
        tally = {"build": on, "verdicts": {"pass": 90, "crash": len(findings)}, "findings": findings, **more}
        self.service.post("/batches", batch("finished", next(self.sequence), tally, ending=ending))

    def lease(self, on=OLD):
        return self.service.post("/leases", offer(on, targets=["parser"]))

    def answer(self, lease, result):
        self.service.post(f"/leases/{lease['id']}/result", result)

    def name_latest(self, name):
        self.bugs[name] = self.service.get("/bugs?sort=newest")[0]["id"]

    def bug(self, name, failure=None, input=None, result=None, on=OLD):
        """Opens a bug and shrinks it."""
        failure = failure or panic(name)
        self.report(finding(failure, input), on=on)
        self.answer(self.lease(on), {"shrunk": result or shrunk(failure, ["loops"])})
        self.name_latest(name)

    def act(self, name, action, body=None):
        return self.service.post(f"/bugs/{self.bugs[name]}/{action}", body)

    def detail(self, name):
        return self.service.get(f"/bugs/{self.bugs[name]}")

    def merge(self, name, into):
        self.act(name, "merge", {"into": self.bugs[into]})

    def undo(self, name):
        self.service.post(f"/events/{self.detail(name)['history'][0]['id']}/undo")

    def replay(self, on, verdicts):
        """Does a build's replays. Bugs that have no verdict here fail as before."""
        verdicts = {self.bugs[name]: verdict for name, verdict in verdicts.items()}
        while lease := self.lease(on):
            task = lease["task"]["replay"]
            if verdict := verdicts.get(task["bug"]):
                result = trial({"verdict": verdict, "summary": verdict}, 0)
            else:
                result = trial(self.outcomes[task["signature"]], 7 if task["runs"] > 3 else 3, task["runs"])
            self.answer(lease, {"replayed": {"original": result, "reduced": task["reduced"] and result}})


def kinds_of_finding(story):
    story.bug("flaky", result=shrunk(panic("flaky"), failures=2, runs=5))
    lost = outcome("changed", "a hint is lost", step="output", minor=True, output=module(0)["module"]["spv"])
    story.bug("minor", lost)
    accepted = outcome("accepts-invalid", "it lets a broken module through")
    story.bug("with rules", accepted, module(6, **RULES), shrunk(accepted, input=module(1, **RULES)))

    # These bytes are a whole number of words, so only what is stored tells them from a module.
    crash, data = panic("bytes", subject="parser", step="run"), encode(b"\xff\x00no module!")
    story.service.post("/artifacts", {"name": "crash-0a", "bytes": data, "target": "parser"})
    story.answer(story.lease(PARSER), {"judged": [{"build": PARSER, "finding": finding(crash, {"bytes": data})}]})
    story.answer(story.lease(PARSER), {"shrunk": shrunk(crash, input={"bytes": encode(b"\xff\x00n")})})
    story.name_latest("bytes")


def provisional_signatures(story):
    segv = signal("SIGSEGV")
    story.bug("one feature", segv, result=shrunk(segv, ["switches"]))
    story.bug("two features", segv, result=shrunk(segv, ["loops", "int8"]))
    story.bug("no feature", segv, result=shrunk(segv, []))
    story.report(finding(segv), repeats=[{"signature": segv["signature"], "count": 4}])
    lease = story.lease()
    story.answer(lease, {"placed": lease["task"]["shrink"]["suspects"][0]["id"]})
    story.bug("hang", HANG)

    # These two are worded as by an earlier version, which `triage recompute` puts right.
    story.bug("recomputed", signal("SIGABRT") | {"signature": "tool: read: crash: signal 6", "provisional": False})
    story.bug("merged by recompute", panic("recomputed twin") | {"signature": "tool: read: crash: old wording"})
    story.bug("recomputed twin")


def merges_and_splits(story):
    for name in ["merge target", "merged", "chain start", "chain middle", "chain end", "unmerge target", "unmerged"]:
        story.bug(name)
    story.merge("merged", "merge target")
    story.merge("chain start", "chain middle")
    story.merge("chain middle", "chain end")
    story.merge("unmerged", "unmerge target")
    story.undo("unmerge target")

    story.bug("reduced into")
    story.bugs["merged automatically"] = story.bugs["reduced into"] + 1
    story.report(finding(panic("merged automatically")))
    story.answer(story.lease(), {"shrunk": shrunk(panic("reduced into"))})

    for name, new in [("signature split", "split signature"), ("unsplit target", "unsplit")]:
        story.outcomes[panic(new)["signature"]] = panic(new)
        story.bug(name, result=shrunk(panic(new)))
        signature = next(each for each in story.detail(name)["signatures"] if each["text"].endswith(f": {new}"))
        story.bugs[new] = story.act(name, "split", {"signature": signature["id"]})["id"]
    story.undo("unsplit target")

    story.bug("finding split")
    story.report(finding(panic("finding split"), module(8)))
    sample = next(each for each in story.detail("finding split")["samples"] if not each["original"])
    story.bugs["split finding"] = story.act("finding split", "split", {"finding": sample["id"]})["id"]
    story.answer(story.lease(), {"shrunk": shrunk(panic("finding split"), ["int8"], module(2))})


def states(story):
    for name in ["open", "reported", "ignored", "fixed by a replay", "fixed by hand", "declined", "regressed"]:
        story.bug(name)
    for name in ["reopened by hand", "reopened by a merge", "still failing"]:
        story.bug(name)
    story.report(finding(panic("open"), module(4)), repeats=[{"signature": panic("open")["signature"], "count": 40}])
    story.act("reported", "state", {"state": "reported", "link": "https://example.org/issues/1"})
    story.act("ignored", "state", {"state": "ignored", "note": "we never emit this"})
    story.act("reopened by a merge", "state", {"state": "fixed"})
    passing = dict.fromkeys(["fixed by a replay", "regressed", "reopened by a merge"], "pass")
    story.replay(NEW, passing | {"declined": "unsupported"})
    story.report(finding(panic("regressed"), module(5)), on=NEW)
    story.answer(story.lease(NEW), {"shrunk": shrunk(panic("regressed"), ["loops"])})
    story.act("fixed by hand", "state", {"state": "fixed"})
    story.act("reopened by hand", "state", {"state": "fixed", "link": "https://example.org/issues/2"})
    story.act("reopened by hand", "state", {"state": "open"})


def waiting_tasks(story):
    """The less urgent kinds come first, so the queue's order is not that of its ids."""
    for name in ["open", "flaky", "with rules"]:
        story.act(name, "replay")
    # The tasks of a build that was replaced are deleted after a week, so only the latest keeps any.
    story.replay(OLD, {})

    story.report(finding(panic("parked")), on=NEW)
    story.name_latest("parked")
    for _ in range(3):
        story.answer(story.lease(NEW), {"failed": "the subject does not start"})
        sleep(LEASE_SECONDS / 10 + 0.1)

    story.report(finding(HANG, module(7)), on=NEW)
    leases = []
    for name in ["handed back", "abandoned"]:
        story.report(finding(panic(name), module(6, env="vulkan1.0")), on=NEW)
        story.name_latest(name)
        leases.append(story.lease(NEW))
    story.answer(leases[0], {"released": shrunk(panic("handed back"), input=module(3, env="vulkan1.0"))})
    story.service.post(f"/leases/{leases[1]['id']}/renewal", {"best": module(4, env="vulkan1.0")})
    story.report(finding(signal("SIGBUS")), on=NEW)
    story.name_latest("not reduced yet")
    story.act("bytes", "replay")

    spv = module(2)["module"]["spv"]
    story.service.post("/artifacts", {"name": "waiting.spv", "bytes": spv, "subject": "tool", "rules": RULES})
    story.service.post("/artifacts", {"name": "crash-0b", "bytes": encode(b"\x01"), "target": "parser"})
    saved = {"module": spv, "subject": "naga", "rules": {"env": "vulkan1.0"}}
    story.service.post("/artifacts", {"name": "crash-0c", "bytes": "", "target": "naga", **saved})


def farm(story):
    post = story.service.post
    post("/corpus", {"target": "parser", "add": [encode(b"one"), encode(b"\x00\xff"), encode(b"three")]})
    post("/corpus", {"target": "naga", "add": [encode(b"one")]})
    tally = {"build": NEW, "verdicts": {"pass": 5, "unsupported": 2}}
    for sequence in [0, 2]:
        post("/batches", batch("lost", sequence, tally))
    post("/batches", batch("failed", 0, tally, run="morning", ending={"failed": "its disk is full"}))
    post("/batches", batch("idle", 0, run="noon", ending="finished"))
    batches = [json.loads(file.read_text()) for file in sorted((FIXTURES / "bundle").iterdir())]
    steering = [tally["steering"] for each in batches for tally in each["tallies"] if tally["steering"]]
    story.report(on=NEW, steering=steering[-1], coverage=120, ending="finished")


def make():
    secrets = {name: f"this-token-opens-only-a-fixture-{name}" for name in TOKENS}
    with scratch("artifacts") as folder:
        for name, role in TOKENS.items():
            (folder / "secret").write_text(secrets[name])
            run(folder, "token", "create", name, "--role", role, "--from", "secret")
        run(folder, "token", "revoke", "former")

        with Service(folder, jobs=1) as service:
            centroid = REPOSITORY / "cases/faults/centroid-input.spvasm"
            for upload in [[centroid, "--subject", "naga"], ["artifacts"]]:
                run(folder, "submit", *upload, "--server", service.url)
                service.finish_tasks()
        bugs = {"real": 1}

        with Service(folder, "--lease", f"{LEASE_SECONDS}s", token=secrets["ada"]) as service:
            story = Story(service, bugs)
            for part in [kinds_of_finding, provisional_signatures, merges_and_splits, states, waiting_tasks, farm]:
                part(story)
        assert run(folder, "triage", "recompute").stdout == "signatures changed: 2\n"
        # With no service running, this regression stays due for the webhook.
        run(folder, "triage", "--by", "grace", "merge", bugs["still failing"], bugs["reopened by a merge"])
        assert not (folder / "spvtrip.db-wal").exists()
        shutil.copy(folder / "spvtrip.db", FIXTURES)
    save("names.json", {"bugs": bugs, "tokens": secrets})
    sleep(LEASE_SECONDS)
