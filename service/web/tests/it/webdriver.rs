//! Headless Chromium, driven through `chromedriver` by the WebDriver protocol.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;
use ureq::Agent;

use crate::waiting::eventually;

/// WebDriver's code for the Enter key.
pub(crate) const ENTER: &str = "\u{e007}";

pub(crate) struct Browser {
    driver: Child,
    session: String,
    agent: Agent,
    _profile: TempDir,
}

impl Browser {
    pub(crate) fn start() -> Self {
        let mut driver = Command::new("chromedriver")
            .arg("--port=0")
            .stdout(Stdio::piped())
            .spawn()
            .expect("chromedriver is on PATH");
        let port = BufReader::new(driver.stdout.as_mut().unwrap())
            .lines()
            .find_map(|line| {
                Some(
                    line.ok()?
                        .split_once("successfully on port ")?
                        .1
                        .trim_end_matches('.')
                        .to_owned(),
                )
            });
        let profile = TempDir::new().unwrap();
        let mut arguments = vec![format!("--user-data-dir={}", profile.path().display())];
        let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
                     --disable-component-update --disable-sync --window-size=1400,1000";
        arguments.extend(flags.split_whitespace().map(String::from));
        arguments.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into());
        if rustix::process::geteuid().is_root() {
            arguments.push("--no-sandbox".into());
        }
        let mut browser = Self {
            driver,
            session: format!(
                "http://127.0.0.1:{}/session",
                port.expect("chromedriver names its port")
            ),
            agent: Agent::config_builder()
                .http_status_as_error(false)
                .proxy(None)
                .build()
                .into(),
            _profile: profile,
        };
        let options = json!({ "goog:chromeOptions": { "args": arguments }, "goog:loggingPrefs": { "browser": "SEVERE" } });
        let session = browser.call("", json!({ "capabilities": { "alwaysMatch": options } }));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn try_call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let mut response = self
            .agent
            .post(format!("{}{path}", self.session))
            .send_json(body)
            .unwrap();
        let value = response.body_mut().read_json::<Value>().unwrap()["value"].take();
        if response.status().is_success() {
            Ok(value)
        } else {
            Err(value)
        }
    }

    #[track_caller]
    pub(crate) fn call(&self, path: &str, body: Value) -> Value {
        self.try_call(path, body).unwrap()
    }

    pub(crate) fn open(&self, url: &str) {
        self.call("/url", json!({ "url": url }));
    }

    /// The value of a JavaScript expression.
    #[track_caller]
    pub(crate) fn evaluate(&self, expression: &str) -> Value {
        self.call(
            "/execute/sync",
            json!({ "script": format!("return {expression}"), "args": [] }),
        )
    }

    /// Waits until the page has loaded, and an element's visible text contains `words`.
    #[track_caller]
    pub(crate) fn sees(&self, selector: &str, words: &str) {
        let script = "return document.readyState == 'complete' && document.querySelector(arguments[0])?.innerText";
        eventually(&format!("{selector} shows `{words}`"), || {
            let text = self
                .try_call(
                    "/execute/sync",
                    json!({ "script": script, "args": [selector] }),
                )
                .ok()?;
            text.as_str()?.contains(words).then_some(())
        });
    }

    /// A live update may replace the element between finding and using it.
    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: Value) {
        eventually(&format!("{selector} takes a {action}"), || {
            let found = self
                .try_call(
                    "/element",
                    json!({ "using": "css selector", "value": selector }),
                )
                .ok()?;
            let id = found.as_object()?.values().next()?.as_str()?;
            self.try_call(&format!("/element/{id}/{action}"), body.clone())
                .ok()
        });
    }

    #[track_caller]
    pub(crate) fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    #[track_caller]
    pub(crate) fn fill(&self, selector: &str, text: &str) {
        self.act(selector, "value", json!({ "text": text }));
    }

    /// Presses keys, wherever the focus is.
    pub(crate) fn press(&self, keys: &str) {
        let strokes = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })));
        self.call("/actions", json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>() }] }));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = self.agent.delete(&self.session).call();
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}
