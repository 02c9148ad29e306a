//! The JSON API under `/api/v1`, and its OpenAPI document, which is made from the same routes.

mod bugs;
mod farm;
mod files;
mod workers;

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::from_fn_with_state;
use axum::routing::get;
use spvtrip_protocol::Problem;
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, RefOr, ResponseBuilder};
use utoipa_axum::router::OpenApiRouter;

use super::{App, access, admission};

type Routes = OpenApiRouter<Arc<App>>;

#[derive(OpenApi)]
#[openapi(
    info(title = "spvtrip", description = "Bugs in programs that read and write SPIR-V."),
    components(schemas(Problem)),
    security((), ("token" = [])),
    tags(
        (name = "bugs", description = "Read and triage bugs. Needs a person's token."),
        (name = "farm", description = "Runs, workers and tasks. Needs a person's token."),
        (name = "workers", description = "What workers call. Any token will do."),
    )
)]
struct Document;

pub(super) fn router(app: &Arc<App>) -> Router<Arc<App>> {
    let admit = || from_fn_with_state(app.clone(), admission::admit);
    let for_people = (bugs::routes().merge(files::routes()).merge(farm::routes()))
        .route_layer(admit())
        .route_layer(from_fn_with_state(app.clone(), access::person));
    let for_workers = workers::routes()
        .route_layer(admit())
        .route_layer(from_fn_with_state(app.clone(), access::any_token));
    let (router, mut document) = Routes::with_openapi(Document::openapi())
        .nest("/api/v1", for_people.merge(for_workers))
        .split_for_parts();

    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", bearer);
    let problem = Content::new(Some(Ref::from_schema_name("Problem")));
    let failure = ResponseBuilder::new()
        .description("Why it failed")
        .content("application/json", problem)
        .build();
    for item in document.paths.paths.values_mut() {
        for operation in [&mut item.get, &mut item.post].into_iter().flatten() {
            let responses = &mut operation.responses.responses;
            // OpenAPI 3.1 requires a description, and utoipa leaves an empty one out.
            if let Some(RefOr::T(success)) = responses.get_mut("200")
                && success.description.is_empty()
            {
                success.description = "Success".into();
            }
            responses.insert("default".into(), failure.clone().into());
        }
    }
    // axum clones a handler for each request, and the document as a tree takes over a megabyte.
    let json = Bytes::from(document.to_json().expect("the document is plain data"));
    let answer = ([(CONTENT_TYPE, "application/json")], json);
    router.route("/api/v1/openapi.json", get(answer))
}
