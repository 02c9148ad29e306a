//! The dashboard: pages rendered on the server, which work without their one small script.
//!
//! maud escapes all that it interpolates, and nothing here bypasses that.

mod actions;
mod assembly;
mod bug;
mod cause;
mod evidence;
mod farm;
mod flow;
mod gaps;
mod layout;
mod list;
mod overview;
mod plot;
mod sign_in;
mod uploads;
mod variants;
mod widgets;

use std::sync::Arc;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};

pub(super) use self::flow::flow;
pub(super) use self::layout::failure;
pub(super) use self::sign_in::session_ended;
use super::{App, access, admission};

pub(super) fn router(app: &Arc<App>) -> Router<Arc<App>> {
    let admit = || from_fn_with_state(app.clone(), admission::admit);
    let asset = |kind, text| {
        get((
            [(CONTENT_TYPE, kind), (CACHE_CONTROL, "max-age=86400")],
            text,
        ))
    };
    Router::new()
        .route("/", get(overview::page))
        .route("/bugs", get(list::page))
        .route("/bugs/{id}", get(bug::page))
        .route("/triage", post(actions::triage))
        .route("/actions/{id}/undo", post(actions::undo_action))
        .route("/gaps", get(gaps::page))
        .route("/bugs/{id}/state", post(actions::set_state))
        .route("/bugs/{id}/merge", post(actions::merge))
        .route("/bugs/{id}/split", post(actions::split))
        .route("/bugs/{id}/replay", post(actions::replay))
        .route("/events/{id}/undo", post(actions::undo))
        .route("/findings/{id}", get(evidence::page))
        .route("/runs", get(farm::runs))
        .route("/runs/{id}", get(farm::run))
        .route("/workers", get(farm::workers))
        .route("/tasks", get(farm::tasks))
        .route("/tasks/{id}/retry", post(actions::retry))
        .route("/tasks/{id}/cancel", post(actions::cancel))
        .route("/uploads", get(uploads::page).post(uploads::upload))
        .route_layer(admit())
        .route_layer(from_fn_with_state(app.clone(), access::person))
        // Anybody may post here, so it takes no turn from workers, and only a small body.
        .route(
            "/sign-in",
            get(sign_in::page)
                .post(sign_in::sign_in)
                .layer(axum::extract::DefaultBodyLimit::max(8 << 10))
                .layer(from_fn(admission::in_time)),
        )
        .route("/sign-out", post(sign_in::sign_out))
        .route(
            "/assets/style.css",
            asset("text/css; charset=utf-8", layout::STYLE),
        )
        .route(
            "/assets/live.js",
            asset("text/javascript; charset=utf-8", layout::SCRIPT),
        )
        .route(
            "/assets/icon.svg",
            asset("image/svg+xml", include_str!("../../assets/icon.svg")),
        )
}
