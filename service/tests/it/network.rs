//! Secrets, proxies, certificates, and connections that misbehave.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use crate::program::{Folder, Ran, Running};
use crate::proxy;
use crate::service::PROGRAM;
use crate::waiting::eventually;

const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];

/// `spvtrip` with these of the proxy variables alone.
fn with_proxies(
    folder: &Folder,
    arguments: &str,
    variables: &[(&str, &str)],
) -> std::process::Command {
    let mut command = folder.command(arguments);
    for name in PROXY_VARIABLES {
        command.env_remove(name).env_remove(name.to_uppercase());
    }
    command.envs(variables.iter().copied());
    command
}

#[test]
fn a_subject_sees_no_secret_and_its_escapes_reach_no_report() {
    let folder = Folder::with_boom();
    let prints = r#"grep -q boom "$1" && { printf '\033[1;31merror:\033[0m no room\033]0;title\007\n'; env | grep SPVTRIP; exit 1; } >&2"#;
    folder.subjects(&[("tool", prints)]);
    let hook = proxy::start(|_| Some((200, String::new()))) + "/hook-secret";
    let mut run = folder.command(
        "run --subject tool --corpus corpus --only names --time 1s -j 1 --listen 127.0.0.1:0",
    );
    Ran::of(run.envs([
        ("SPVTRIP_TOKEN", "token-secret"),
        ("SPVTRIP_WEBHOOK", &hook),
        ("SPVTRIP_OTHER", "seen"),
    ]))
    .exits(0);
    folder.run("export 1 -o bug").exits(0);
    let report = folder.text("bug/report.md");
    assert!(
        report.contains("SPVTRIP_OTHER=seen") && !report.contains("-secret"),
        "{report}"
    );
    assert!(
        report.starts_with("# tool: OpIAdd with OpName is refused: no room\n")
            && !report.contains(['\x1b', '\x07']),
        "{report:?}"
    );
}

#[test]
fn a_proxy_gets_only_the_requests_that_its_variable_is_for() {
    let folder = Folder::with_boom();
    let (seen, requests) = mpsc::channel();
    let proxy = proxy::start(move |request| {
        seen.send(request.head[0].clone())
            .ok()
            .map(|()| (502, String::new()))
    });
    let (heard, hooks) = mpsc::channel();
    let hook = proxy::start(move |_| heard.send(()).ok().map(|()| (200, String::new())));
    let all = [("HTTPS_PROXY", &*proxy), ("HTTP_PROXY", &*proxy)];
    let serve = format!("serve --listen 127.0.0.1:0 --webhook {hook}");
    let service = Running::start(&mut with_proxies(&folder, &serve, &all)).listening();
    let submit = |url: &str, variables: &[(&str, &str)]| {
        let arguments =
            format!("submit corpus --subject tool --wait 10m --token secret --server {url}");
        Running::start(&mut with_proxies(&folder, &arguments, variables))
    };
    submit(&service.url, &all).wait().exits(0);
    eventually("the webhook hears of the bug", || hooks.try_recv().ok());
    // To a proxy this is a foreign host, and without one it is this machine.
    let foreign = service.url.replace("127.0.0.1", "0.0.0.0");
    submit(&foreign, &all[..1])
        .wait()
        .exits(2)
        .warns("only to localhost");
    assert_eq!(requests.try_recv().ok(), None);
    submit(&foreign, &[("ALL_PROXY", "socks5://127.0.0.1:1")])
        .wait()
        .exits(2)
        .warns("only to localhost");
    let _proxied = submit(&foreign, &all[1..]);
    assert!(requests.recv().unwrap().contains("0.0.0.0"));
}

#[test]
#[ignore = "needs openssl"]
fn a_certificate_from_a_company_s_own_authority_is_trusted() {
    let folder = Folder::with_boom();
    let openssl =
        |arguments: String| Running::start(folder.program("openssl").args(arguments.split(' ')));
    let new = "req -x509 -newkey rsa:2048 -nodes -days 2";
    openssl(format!(
        "{new} -subj /CN=company -keyout ca.key -out ca.pem"
    ))
    .wait()
    .exits(0);
    let leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    openssl(format!(
        "{new} -subj /CN=bugs {leaf} -CA ca.pem -CAkey ca.key -keyout key.pem -out cert.pem"
    ))
    .wait()
    .exits(0);
    let [port] = crate::deploy::free_ports();
    // The server prints what it is sent, for as long as its input stays open.
    let mut server = folder.program("openssl");
    server.args(
        format!("s_server -quiet -accept 127.0.0.1:{port} -cert cert.pem -key key.pem").split(' '),
    );
    let mut server = server
        .stdin(Stdio::piped())
        .stdout(File::create(folder.path("requests")).unwrap())
        .spawn()
        .unwrap();
    eventually("it listens", || {
        TcpStream::connect(("127.0.0.1", port)).ok()
    });
    let submit = format!("submit corpus --server https://127.0.0.1:{port}");
    let untrusting = folder.run(&submit);
    let trusting = Running::start(
        folder
            .command(&submit)
            .env("SSL_CERT_FILE", folder.path("ca.pem")),
    );
    let has_arrived = || folder.text("requests").contains("POST /api/v1/artifacts");
    eventually("the request is sent or refused", || {
        (has_arrived() || trusting.log().contains("error")).then_some(())
    });
    server.kill().and_then(|()| server.wait()).unwrap();
    untrusting.exits(2).warns("UnknownIssuer");
    assert!(has_arrived(), "{}", trusting.log());
}

#[test]
#[ignore = "takes half a minute"]
fn a_worker_waits_as_long_as_the_service_may_take_to_say_429() {
    let folder = Folder::with_boom();
    let url = proxy::start(|_| {
        std::thread::sleep(Duration::from_secs(21));
        Some((
            429,
            r#"{"error": "the service is overloaded", "service": "spvtrip"}"#.into(),
        ))
    });
    folder
        .run(&format!("submit corpus --server {url}"))
        .exits(2)
        .warns("overloaded");
}

fn connect(service: &Running) -> TcpStream {
    TcpStream::connect(service.url.trim_start_matches("http://")).unwrap()
}

#[test]
fn stalled_uploads_hold_up_no_other_write() {
    let folder = Folder::new();
    let service = folder.listen("serve --jobs 0 --queue-time 5s");
    let stall = |sent: usize| {
        let mut stream = connect(&service);
        write!(
            stream,
            "POST /api/v1/batches HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n",
            16 << 20
        )
        .unwrap();
        stream.write_all(&vec![b' '; sent]).unwrap();
        stream
    };
    let _stalled = [(16 << 20) - 1, (16 << 20) - 1, 0, 0].map(stall);
    service
        .http()
        .report(1, &[crate::messages::finding("a", 50_000)]);
}

#[test]
fn more_idle_connections_than_descriptors_do_not_stop_the_service() {
    let folder = Folder::new();
    let mut limited = folder.program("sh");
    limited.args([
        "-c",
        r#"ulimit -n 256; exec "$0" serve --jobs 0 --listen 127.0.0.1:0"#,
        PROGRAM,
    ]);
    let service = Running::start(&mut limited).listening();
    let idle: Vec<_> = (0..300).map(|_| connect(&service)).collect();
    service.http().fetch("/health").ok();
    service
        .http()
        .report(1, &[crate::messages::finding("a", 50_000)]);
    // Room was made for them, and they did not wait for the others to time out.
    idle[299].set_nonblocking(true).unwrap();
    assert!(idle[299].peek(&mut [0]).is_err());
}

#[test]
#[ignore = "takes a minute"]
fn a_connection_that_idles_or_stalls_is_closed() {
    let folder = Folder::new();
    let service = folder.listen("serve --jobs 0");
    let form = "host: localhost\r\ncontent-type: application/x-www-form-urlencoded\r\ncontent-length: 9\r\n\r\n";
    let starts = [
        String::new(),
        "GET /health HTTP/1.1\r\n".into(),
        "GET /health HTTP/1.1\r\n\r\n".into(),
        format!("POST /sign-in HTTP/1.1\r\n{form}"),
    ];
    let streams = starts.map(|start| {
        let mut stream = connect(&service);
        stream.write_all(start.as_bytes()).unwrap();
        stream
    });
    for mut stream in streams {
        stream.read_to_end(&mut Vec::new()).unwrap();
    }
}

#[test]
fn a_new_secret_under_a_token_s_old_name_replaces_the_old_one() {
    let folder = Folder::new();
    let secrets = ["a", "b"].map(|letter| letter.repeat(32));
    let mount = |secret: &str| {
        fs::write(folder.path("secret"), secret).unwrap();
        folder
            .run("token create admin --role person --from secret")
            .exits(0);
    };
    mount(&secrets[0]);
    let service = folder.listen("serve --jobs 0 --require-token");
    let status = |header: (&str, &str)| {
        service
            .http()
            .request("GET", "/api/v1/bugs", &[header], b"")
            .status
    };
    let form = [("content-type", "application/x-www-form-urlencoded")];
    let signed_in = service.http().request(
        "POST",
        "/sign-in",
        &form,
        format!("token={}", secrets[0]).as_bytes(),
    );
    let session = signed_in.header("set-cookie").split(';').next().unwrap();
    assert_eq!(status(("cookie", session)), 200);
    // The second change is a rollback.
    for (current, statuses) in [(1, [401, 200]), (0, [200, 401])] {
        mount(&secrets[current]);
        assert_eq!(
            secrets
                .each_ref()
                .map(|secret| status(("authorization", &format!("Bearer {secret}")))),
            statuses
        );
        assert_eq!(status(("cookie", session)), 401);
    }
    folder
        .run("token create admin --role person")
        .exits(2)
        .warns("already");
    folder
        .run("token create admin --role worker --from secret")
        .exits(2);
}
