//! The forms' targets. Each does what its twin in the API does, and goes back to a page.

use axum::Form;
use axum::extract::{FromRequest, Path, Request};
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use spvtrip_protocol::{ActionId, Blob, BugId, EventId, FindingId, SignatureId, TaskId};
use spvtrip_store::{BugQuery, Done, Error, Selection, Split, StateChange, Triage};

use crate::State;
use crate::access::Visit;
use crate::failure::Result;

/// A form's fields, of which some may repeat.
///
/// A page puts the `moment` at which it was made into its forms. So the same fields can only come
/// again from a second click, which must do nothing more than the first.
pub(super) struct Fields(String, Vec<(String, String)>);

impl<S: Send + Sync> FromRequest<S> for Fields {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        let path = request.uri().path().to_owned();
        let Form(fields) = Form::from_request(request, state)
            .await
            .map_err(IntoResponse::into_response)?;
        Ok(Self(path, fields))
    }
}

pub(super) fn moment(value: impl maud::Render) -> Markup {
    html! { input type="hidden" name="moment" value=(value); }
}

impl Fields {
    fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        self.1
            .iter()
            .filter(move |it| it.0 == name)
            .map(|it| &*it.1)
    }

    fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let once = self.1.iter().filter(|it| it.0 != "bug").collect::<Vec<_>>();
        parse(&serde_urlencoded::to_string(once).expect("they are all strings"))
    }

    /// Does the action, and goes to the list that the form was on, or else to the bug that is left.
    async fn act(&self, visit: &Visit, triage: &Triage) -> Result<Redirect> {
        let is_from_page = self.all("moment").next().is_some();
        let key = is_from_page
            .then(|| Blob(format!("{:?}", (&visit.name, &self.0, &self.1)).into()).digest());
        let done = visit
            .store
            .triage(triage, &visit.name, key.as_deref())
            .await?;
        let told = is_from_page.then(|| format!("done={}", done.id));
        let (path, query) = match self.all("list").next() {
            Some(list) => ("/bugs".to_owned(), Some(parse::<BugQuery>(list)?.encode())),
            None => (
                done.bugs
                    .first()
                    .map_or("/bugs".into(), |bug| format!("/bugs/{bug}")),
                None,
            ),
        };
        let query =
            Vec::from_iter(query.filter(|it| !it.is_empty()).into_iter().chain(told)).join("&");
        Ok(Redirect::to(
            format!("{path}?{query}").trim_end_matches('?'),
        ))
    }
}

pub(super) fn parse<T: DeserializeOwned>(query: &str) -> Result<T, Error> {
    let fields = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(fields).map_err(|error| Error::Invalid(error.to_string()))
}

/// What a page is told of the action that led to it.
#[derive(Deserialize)]
pub(super) struct Told {
    done: Option<ActionId>,
}

impl Told {
    /// Says what was done, and offers to undo it. `list` is the query of the list that shows it.
    pub(super) async fn banner(&self, visit: &Visit, list: Option<&str>) -> Result<Markup> {
        let Some(id) = self.done else {
            return Ok(html! {});
        };
        let Done { text, undoable, .. } = visit.store.action(id).await?;
        Ok(html! {
            form #done.done method="post" action={ "/actions/" (id.0) "/undo" } role="status" {
                span { (text) "." }
                (moment(id.0))
                @if let Some(list) = list { input type="hidden" name="list" value=(list); }
                @if undoable { button.quiet { "Undo" } }
            }
        })
    }
}

#[derive(Deserialize)]
struct MarkForm {
    state: Option<spvtrip_protocol::State>,
    link: Option<String>,
    /// The link that the form was made with.
    seen_link: Option<String>,
    note: Option<String>,
}

impl From<MarkForm> for StateChange {
    /// A link that the person has not touched is no part of the change.
    fn from(
        MarkForm {
            state,
            link,
            seen_link,
            note,
        }: MarkForm,
    ) -> Self {
        let link = link
            .map(|it| it.trim().to_owned())
            .filter(|it| Some(it) != seen_link.as_ref());
        let remove_link = seen_link.is_some() && link.as_deref() == Some("");
        Self {
            state,
            link,
            remove_link,
            note,
            seen_link,
        }
    }
}

pub(super) async fn set_state(
    visit: Visit,
    Path(id): Path<BugId>,
    fields: Fields,
) -> Result<Redirect> {
    fields
        .act(&visit, &Triage::mark(id, fields.read::<MarkForm>()?.into()))
        .await
}

#[derive(Deserialize)]
struct MergeForm {
    into: BugId,
}

pub(super) async fn merge(visit: Visit, Path(id): Path<BugId>, fields: Fields) -> Result<Redirect> {
    fields
        .act(&visit, &Triage::merge(id, fields.read::<MergeForm>()?.into))
        .await
}

#[derive(Deserialize)]
struct ListForm {
    /// The list's query, with its defaults.
    filter: String,
    /// All that match are selected, up to the newest bug that there was when the person looked.
    matching: Option<BugId>,
    merge: Option<String>,
}

pub(super) async fn triage(visit: Visit, fields: Fields) -> Result<Redirect> {
    let (form, change): (ListForm, MarkForm) = (fields.read()?, fields.read()?);
    let bugs = match form.matching {
        Some(newest) => {
            let mut all = visit.store.matching(&parse(&form.filter)?).await?;
            all.retain(|&id| id <= newest);
            all
        }
        None => {
            let ids: Result<_, _> = fields.all("bug").map(str::parse).collect();
            ids.map_err(|_| Error::Invalid("a bug is named by its number".into()))?
        }
    };
    let select = Selection::Bugs(bugs);
    let triage = match form.merge {
        Some(_) => Triage::Merge {
            select,
            into: None,
            note: change.note,
        },
        None => Triage::Mark {
            select,
            change: change.into(),
        },
    };
    fields.act(&visit, &triage).await
}

/// A form cannot spell an enum.
#[derive(Deserialize)]
struct SplitForm {
    signature: Option<SignatureId>,
    finding: Option<FindingId>,
}

pub(super) async fn split(
    visit: Visit,
    Path(bug): Path<BugId>,
    fields: Fields,
) -> Result<Redirect> {
    let form: SplitForm = fields.read()?;
    let part = form
        .signature
        .map(Split::Signature)
        .xor(form.finding.map(Split::Finding));
    let part = part.ok_or_else(|| {
        Error::Invalid("name either a signature or a finding to split off".into())
    })?;
    fields.act(&visit, &Triage::Split { bug, part }).await
}

pub(super) async fn replay(app: State, Path(id): Path<BugId>) -> Result<Redirect> {
    Ok(Redirect::to(&format!(
        "/bugs/{}",
        app.store.replay(id).await?.id
    )))
}

pub(super) async fn undo(
    visit: Visit,
    Path(id): Path<EventId>,
    fields: Fields,
) -> Result<Redirect> {
    fields.act(&visit, &Triage::UndoEvent(id)).await
}

pub(super) async fn undo_action(
    visit: Visit,
    Path(id): Path<ActionId>,
    fields: Fields,
) -> Result<Redirect> {
    fields.act(&visit, &Triage::UndoAction(id)).await
}

pub(super) async fn retry(app: State, Path(id): Path<TaskId>) -> Result<Redirect> {
    app.store.retry(id).await?;
    Ok(Redirect::to("/tasks"))
}

/// The button is on two pages.
#[derive(Deserialize)]
pub(super) struct CancelForm {
    #[serde(default)]
    upload: bool,
}

pub(super) async fn cancel(
    app: State,
    Path(id): Path<TaskId>,
    Form(form): Form<CancelForm>,
) -> Result<Redirect> {
    app.store.cancel(id).await?;
    Ok(Redirect::to(if form.upload {
        "/uploads"
    } else {
        "/tasks"
    }))
}
