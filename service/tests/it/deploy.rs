//! The files under `deploy/`, each checked by the system that it is for.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::process::Signal;

use crate::program::{Folder, Ran, Running, root};
use crate::service::PROGRAM;
use crate::waiting::eventually;

fn deploy(name: &str) -> PathBuf {
    root().join("service/deploy").join(name)
}

pub(crate) fn free_ports<const N: usize>() -> [u16; N] {
    [(); N]
        .map(|()| TcpListener::bind("127.0.0.1:0").unwrap())
        .map(|listener| listener.local_addr().unwrap().port())
}

#[test]
#[ignore = "needs Slurm and munge, and root"]
fn the_job_array_runs_on_slurm_and_every_shard_reports() {
    let folder = Folder::new();
    let here = folder.path("").display().to_string();
    fs::set_permissions(&here, fs::Permissions::from_mode(0o755)).unwrap();
    let host = Ran::of(folder.program("hostname").arg("-s"))
        .exits(0)
        .stdout
        .trim()
        .to_owned();
    let [controller, node] = free_ports();
    let config = format!(
        "ClusterName=test\nSlurmctldHost={host}(127.0.0.1)\nSlurmctldPort={controller}\nSlurmdPort={node}\nSlurmUser=root\n\
         CommunicationParameters=NoCtldInAddrAny,NoInAddrAny\nAuthInfo=socket={here}munge.socket\n\
         StateSaveLocation={here}state\nSlurmdSpoolDir={here}slurmd\nSlurmctldPidFile={here}slurmctld.pid\nSlurmdPidFile={here}slurmd.pid\n\
         ProctrackType=proctrack/linuxproc\nTaskPlugin=task/none\nSelectType=select/cons_tres\nSelectTypeParameters=CR_CPU\n\
         SlurmdParameters=config_overrides\nReturnToService=2\n\
         NodeName={host} NodeAddr=127.0.0.1 CPUs=3 State=IDLE\nPartitionName=all Nodes={host} Default=YES State=UP\n"
    );
    folder.write("slurm.conf", config);
    folder.write("munge.key", getrandom::u64().unwrap().to_string().repeat(8));
    let slurm = |program: &str| {
        let mut command = folder.program(program);
        command.env("SLURM_CONF", folder.path("slurm.conf"));
        command
    };
    let files = ["socket", "key", "pid", "seed"].map(|file| {
        format!(
            "--{file}{}={here}munge.{file}",
            if file == "socket" { "" } else { "-file" }
        )
    });
    let munge = Running::start(
        slurm("munged")
            .args(["--foreground", "--force"])
            .args(files),
    );
    eventually("munge listens", || {
        folder.path("munge.socket").exists().then_some(())
    });
    let daemons = [
        Running::start(slurm("slurmd").arg("-D")),
        Running::start(slurm("slurmctld").args(["-D", "-c"])),
        munge,
    ];
    eventually("the node is idle", || {
        Ran::of(slurm("sinfo").args(["-h", "-o", "%t"]))
            .stdout
            .starts_with("idle\n")
            .then_some(())
    });

    let service = folder.listen("serve --jobs 0");
    let path = format!(
        "{}:{}",
        Path::new(PROGRAM).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    let mut sbatch = slurm("sbatch");
    sbatch
        .args(["--wait", "--array=0-2", "--cpus-per-task=1"])
        .arg(deploy("slurm/spvtrip.sbatch"))
        .args(["--subject", "codec", "--time", "3s"]);
    let ran = Ran::of(sbatch.env("PATH", path).env("SPVTRIP_SERVER", &service.url));
    let logs = daemons
        .map(|daemon| daemon.stop(Signal::TERM).stderr)
        .concat();
    assert_eq!(ran.status, Some(0), "{ran:?}\n{logs}");

    let mut workers = service.list("workers");
    workers.sort_by_key(|worker| worker["shard"].as_u64());
    assert_eq!(
        workers
            .iter()
            .map(|worker| &worker["shard"])
            .collect::<Vec<_>>(),
        [0, 1, 2]
    );
    assert!(
        workers
            .iter()
            .all(|worker| worker["health"] == "finished" && worker["run"] == workers[0]["run"]),
        "{workers:#?}"
    );
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kubectl and openssl"]
fn the_manifests_pass_a_real_api_server_s_dry_run() {
    let folder = Folder::new();
    let [client, peer, api] = free_ports();
    let (client, peer) = (
        format!("http://127.0.0.1:{client}"),
        format!("http://127.0.0.1:{peer}"),
    );
    let start = |line: String| {
        let words = shlex::split(&line).unwrap();
        Running::start(folder.program(&words[0]).args(&words[1..]))
    };
    let _etcd = start(format!(
        "etcd --data-dir etcd --listen-client-urls {client} --advertise-client-urls {client} --listen-peer-urls {peer}"
    ));
    start("openssl genrsa -out accounts.key 2048".into())
        .wait()
        .exits(0);
    let token = getrandom::u64().unwrap();
    folder.write("tokens.csv", format!("{token},tester,1,system:masters\n"));
    let _server = start(format!(
        "kube-apiserver --etcd-servers {client} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --secure-port {api} \
         --endpoint-reconciler-type none --cert-dir certs --token-auth-file tokens.csv --service-cluster-ip-range 10.0.0.0/24 \
         --service-account-issuer test --service-account-key-file accounts.key --service-account-signing-key-file accounts.key"
    ));
    let kubectl = |arguments: &str| {
        let access = format!(
            "--server https://127.0.0.1:{api} --token {token} --certificate-authority certs/apiserver.crt"
        );
        start(format!(
            "kubectl --kubeconfig /dev/null --cache-dir cache {access} {arguments}"
        ))
        .wait()
    };
    eventually("the API server is ready", || {
        (kubectl("label namespace default pod-security.kubernetes.io/warn=restricted").status
            == Some(0))
        .then_some(())
    });

    let apply = "apply --dry-run=server --validate=strict --warnings-as-errors";
    let ran = kubectl(&format!("{apply} -k {:?}", deploy("kubernetes"))).exits(0);
    assert_eq!(
        ran.stdout.matches("created (server dry run)").count(),
        5,
        "{ran:?}"
    );
    folder.write(
        "typo.yaml",
        fs::read_to_string(deploy("kubernetes/workers.yaml"))
            .unwrap()
            .replace("Indexed", "Indexd"),
    );
    kubectl(&format!("{apply} -f typo.yaml"))
        .exits(1)
        .warns("Indexd");
}

#[test]
#[ignore = "needs actionlint and shellcheck"]
fn the_workflow_and_the_batch_script_pass_their_linters() {
    let folder = Folder::new();
    Ran::of(
        folder
            .program("actionlint")
            .args(["github/nightly.yml", "github/gate.yml"].map(deploy)),
    )
    .exits(0);
    Ran::of(
        folder
            .program("shellcheck")
            .arg(deploy("slurm/spvtrip.sbatch")),
    )
    .exits(0);
}

#[test]
#[ignore = "needs systemd-analyze"]
fn the_units_pass_systemd_analyze() {
    let folder = Folder::new();
    for unit in [
        "spvtrip.service",
        "spvtrip-worker@.service",
        "spvtrip-worker@.timer",
    ] {
        // systemd wants the program to exist, and this one is not installed.
        let text = fs::read_to_string(deploy("systemd").join(unit)).unwrap();
        folder.write(
            unit,
            text.replace("ExecStart=spvtrip", &format!("ExecStart={PROGRAM}")),
        );
    }
    let units = [
        "./spvtrip.service",
        "./spvtrip-worker@0.service",
        "./spvtrip-worker@0.timer",
    ];
    let ran = Ran::of(folder.program("systemd-analyze").arg("verify").args(units)).exits(0);
    // An unknown key is only a warning.
    assert!(!ran.stderr.contains("spvtrip"), "{ran:?}");
}

#[test]
fn a_pod_s_spool_is_on_a_volume_that_outlasts_it() {
    let manifest = fs::read_to_string(deploy("kubernetes/workers.yaml")).unwrap();
    let words = manifest.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in [
        "--spool=/spool ",
        "name: spool mountPath: /spool ",
        "name: spool persistentVolumeClaim:",
    ] {
        assert!(words.contains(part), "no {part:?}");
    }
}
