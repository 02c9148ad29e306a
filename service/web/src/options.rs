//! The service's settings, which `run` and `serve` share.

use std::path::PathBuf;
use std::time::Duration;

use axum::http::Uri;

// The database that a command works on. A doc comment would become that command's description.
#[expect(missing_docs)]
#[derive(clap::Args)]
pub struct Database {
    /// The SQLite database
    #[arg(
        long,
        value_name = "FILE",
        default_value = "spvtrip.db",
        env = "SPVTRIP_DB",
        global = true
    )]
    pub db: PathBuf,
}

#[expect(missing_docs, reason = "clap would show them")]
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    pub database: Database,
    /// Where to serve the dashboard and the API. Any address but loopback needs a token
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7878")]
    pub listen: String,
    /// Require a token on loopback too
    #[arg(long)]
    pub require_token: bool,
    /// The address at which people reach the dashboard through a proxy, such as https://bugs.example.org. It needs a token
    #[arg(long, value_name = "URL", value_parser = origin)]
    pub public_url: Option<Uri>,
    /// Post each new or regressed bug to this address, as JSON
    #[arg(long, value_name = "URL", env = "SPVTRIP_WEBHOOK", hide_env_values = true, value_parser = web_address)]
    pub webhook: Option<Uri>,
    /// How long to keep runs, workers and uploads. Bugs stay for ever
    #[arg(long, value_name = "TIME", default_value = "90days", value_parser = a_second_or_more)]
    pub keep: Duration,
    /// How long a worker may be silent before another takes over its task
    #[arg(long, value_name = "TIME", default_value = "60s", value_parser = a_second_or_more)]
    pub lease: Duration,
    /// How long an upload may wait for its turn before it is answered with 429
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = humantime::parse_duration)]
    pub queue_time: Duration,
}

fn web_address(text: &str) -> Result<Uri, String> {
    let uri: Uri = text.parse().map_err(|error| format!("{error}"))?;
    match uri.scheme_str() {
        Some("http" | "https") => Ok(uri),
        _ => Err("it must start with http:// or https://".into()),
    }
}

fn origin(text: &str) -> Result<Uri, String> {
    let uri = web_address(text)?;
    if uri.path() != "/" || uri.query().is_some() {
        return Err("the dashboard must be at the root of its host".into());
    }
    Ok(uri)
}

fn a_second_or_more(text: &str) -> Result<Duration, String> {
    let time = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    if time < Duration::from_secs(1) {
        Err("it must be a second or more".into())
    } else {
        Ok(time)
    }
}
