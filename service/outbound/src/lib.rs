//! How a worker reaches its service, and the service its webhook: through which proxy, and trusting
//! which certificates.
//!
//! Left to itself, ureq sends every request through the first proxy variable that is set, whatever
//! the scheme or the host, and trusts only the roots that it was built with.

use std::env;
use std::net::IpAddr;

use ureq::config::ConfigBuilder;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, Proxy, ProxyProtocol};

/// The settings for requests to `address`. They follow no redirect, which could take a token or a
/// bug's title elsewhere.
pub fn settings(address: &Uri) -> Result<ConfigBuilder<AgentScope>, String> {
    let proxy = proxy_for(address)?;
    let uses_tls = address.scheme_str() == Some("https")
        || proxy
            .as_ref()
            .is_some_and(|proxy| proxy.protocol() == ProxyProtocol::Https);
    let settings = Agent::config_builder()
        .proxy(proxy)
        .max_redirects(0)
        .user_agent(concat!("spvtrip/", env!("CARGO_PKG_VERSION")));
    Ok(match uses_tls {
        true => settings.tls_config(TlsConfig::builder().root_certs(roots()).build()),
        false => settings,
    })
}

/// Whether a host, as a URL spells it, is this machine.
pub fn is_loopback(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost")
        || host
            .parse()
            .is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
}

fn proxy_for(address: &Uri) -> Result<Option<Proxy>, String> {
    // Only a proxy that ureq has read from the environment knows `NO_PROXY`.
    let is_excluded = Proxy::try_from_env().is_some_and(|any| any.is_no_proxy(address));
    if is_excluded || address.host().is_some_and(is_loopback) {
        return Ok(None);
    }
    let own = format!("{}_proxy", address.scheme_str().unwrap_or("http"));
    let names = [
        own.clone(),
        own.to_uppercase(),
        "all_proxy".into(),
        "ALL_PROXY".into(),
    ];
    let set = |name| {
        Some((
            env::var(&name).ok().filter(|value| !value.is_empty())?,
            name,
        ))
    };
    let Some((value, name)) = names.into_iter().find_map(set) else {
        return Ok(None);
    };
    let proxy = Proxy::new(&value).map_err(|error| format!("cannot use ${name}: {error}"))?;
    // ureq would panic.
    if !matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https) {
        tracing::warn!("${name} names a SOCKS proxy, which is not used");
        return Ok(None);
    }
    Ok(Some(proxy))
}

/// The machine's roots, and Mozilla's for an image that has none.
fn roots() -> RootCerts {
    let native = rustls_native_certs::load_native_certs();
    for error in &native.errors {
        tracing::warn!("cannot read some of this machine's certificates: {error}");
    }
    let all = native
        .certs
        .iter()
        .chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS);
    all.map(|der| Certificate::from_der(der).to_owned()).into()
}
