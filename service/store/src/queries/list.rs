//! The list of bugs: searched, filtered, sorted and paged.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{Bug, BugId, State};
use spvtrip_verdict::VerdictKind;
use sqlx::AssertSqlSafe;
use strum::VariantArray;
use utoipa::{IntoParams, ToSchema};

use crate::limits::require;
use crate::sql::Json;
use crate::{Db, Result, Store};

const MAX_PAGE: u32 = 1000;
/// Up to this many candidates are taken from an index and sorted. Where there are more, a scan in
/// the list's order fills a page soon.
const RARE: i64 = 200;

/// Which bugs to list.
#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct BugQuery {
    /// Words that must all occur in the subject, verdict, title, signatures or trigger, in any case.
    pub q: Option<String>,
    pub subject: Option<String>,
    #[param(value_type = Option<String>)]
    pub verdict: Option<VerdictKind>,
    /// The guilty pass or step, such as `--ccp`.
    pub culprit: Option<String>,
    /// A state, `active` for open, reported and regressed, or `all`, which is the default.
    #[param(value_type = Option<String>)]
    pub state: Option<StateFilter>,
    #[param(inline)]
    pub sort: Option<Sort>,
    /// Sort the other way round.
    pub reverse: Option<bool>,
    /// From 1.
    #[param(value_type = Option<u32>)]
    pub page: Option<NonZeroU32>,
    /// At most 1000, which is the default.
    #[param(value_type = Option<u32>)]
    pub per_page: Option<NonZeroU32>,
}

/// A set of states.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum StateFilter {
    All,
    Active,
    Only(State),
}

impl StateFilter {
    pub fn admits(self, state: State) -> bool {
        match self {
            Self::All => true,
            Self::Active => state.is_active(),
            Self::Only(only) => state == only,
        }
    }
}

impl From<StateFilter> for String {
    fn from(filter: StateFilter) -> Self {
        match filter {
            StateFilter::All => "all".into(),
            StateFilter::Active => "active".into(),
            StateFilter::Only(state) => state.to_string(),
        }
    }
}

impl TryFrom<String> for StateFilter {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match &*name {
            "all" => Ok(Self::All),
            "active" => Ok(Self::Active),
            _ => name.parse().map(Self::Only).map_err(|_| {
                let states: Vec<&str> = State::VARIANTS.iter().map(Into::into).collect();
                format!(
                    "unknown state `{name}`, expected all, active, {}",
                    states.join(", ")
                )
            }),
        }
    }
}

/// The order of a list.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Sort {
    /// The gravest verdict first, refusals last.
    #[default]
    Gravity,
    /// The highest number first.
    Newest,
    Subject,
    /// The most findings first.
    Count,
    /// The smallest reduced module first.
    Size,
    /// The latest finding first.
    LastSeen,
}

impl Sort {
    /// Each has an index, so that a page costs the same however many bugs there are.
    fn sql(self, reverse: bool) -> String {
        let (up, down) = if reverse {
            ("DESC", "ASC")
        } else {
            ("ASC", "DESC")
        };
        match self {
            Self::Gravity => format!("gravity {up}, id {down}"),
            Self::Newest => format!("id {down}"),
            Self::Subject => format!("subject {up}, id {up}"),
            Self::Count => format!("count {down}, id {down}"),
            Self::Size => format!("coalesce(instructions, 1e9) {up}, id {up}"),
            Self::LastSeen => format!("last_seen {down}, id {down}"),
        }
    }
}

/// One page of bugs.
pub struct BugList {
    pub bugs: Vec<Bug>,
    /// Another page follows.
    pub more: bool,
    /// How many match, which for a search is known on its last page only.
    pub total: Option<i64>,
    /// How many bugs there are of each kind, whatever the query.
    pub counts: Vec<BugCount>,
}

/// How many bugs there are of one kind.
#[derive(Serialize, ToSchema, Deserialize)]
pub struct BugCount {
    pub subject: String,
    #[schema(value_type = String)]
    pub verdict: VerdictKind,
    pub state: State,
    /// Only the list's own counts tell culprits apart.
    #[serde(default, skip_serializing)]
    #[schema(ignore)]
    pub culprit: Option<String>,
    pub bugs: i64,
}

impl BugQuery {
    pub fn page(&self) -> u32 {
        self.page.map_or(1, NonZeroU32::get)
    }

    pub fn on_page(&self, page: u32) -> Self {
        Self {
            page: NonZeroU32::new(page).filter(|page| page.get() > 1),
            ..self.clone()
        }
    }

    /// As the query of a URL.
    pub fn encode(&self) -> String {
        serde_urlencoded::to_string(self).expect("every field is a string, a number or a name")
    }

    /// Whether bugs of this kind pass the filters, the search aside.
    pub fn admits(&self, count: &BugCount) -> bool {
        self.subject
            .as_ref()
            .is_none_or(|subject| *subject == count.subject)
            && self.verdict.is_none_or(|verdict| verdict == count.verdict)
            && self.state.is_none_or(|filter| filter.admits(count.state))
            && (self.culprit.is_none() || self.culprit == count.culprit)
    }
}

pub(crate) async fn counts(db: &mut Db) -> Result<Vec<BugCount>> {
    let sql = "SELECT subject, verdict, state, sum(bugs) AS bugs FROM bug_counts WHERE bugs > 0 GROUP BY 1, 2, 3";
    Ok(all!(db, sql)?)
}

async fn of_kinds(db: &mut Db, kinds: &[&BugCount]) -> Result<Vec<BugId>> {
    let sql = "SELECT bugs.id FROM json_each(?) CROSS JOIN bugs INDEXED BY bugs_by_kind
     ON (subject, verdict, state) = (value ->> 0, value ->> 1, value ->> 2) AND culprit IS value ->> 3";
    let key = |it: &&BugCount| serde_json::json!([it.subject, it.verdict, it.state, it.culprit]);
    Ok(all!(db, sql, Json(Vec::from_iter(kinds.iter().map(key))))?)
}

/// The bugs that have all the words, if those are few. The index knows words of three letters or more.
async fn with_rare_words(db: &mut Db, words: &[&str]) -> Result<Option<Vec<BugId>>> {
    let indexed = words.iter().filter(|word| word.chars().count() >= 3);
    let phrases: Vec<String> = indexed
        .map(|word| format!("\"{}\"", word.replace('"', "\"\"")))
        .collect();
    if phrases.is_empty() {
        return Ok(None);
    }
    let sql = "SELECT rowid FROM bug_words(?) LIMIT ?";
    let ids: Vec<BugId> = all!(db, sql, phrases.join(" "), RARE + 1)?;
    Ok((ids.len() as i64 <= RARE).then_some(ids))
}

impl Store {
    pub async fn bug_counts(&self) -> Result<Vec<BugCount>> {
        counts(&mut *self.read().await?).await
    }

    pub async fn bugs(&self, query: &BugQuery) -> Result<BugList> {
        let per_page = query.per_page.map_or(MAX_PAGE, NonZeroU32::get);
        require(per_page <= MAX_PAGE, || {
            format!("per_page is at most {MAX_PAGE}")
        })?;
        let search = query.q.as_deref().unwrap_or_default();
        require(search.len() <= 500 && !search.contains('\0'), || {
            "a search is at most 500 bytes of text".into()
        })?;
        let words: Vec<&str> = search.split_whitespace().collect();

        let mut db = self.read().await?;
        let sql = "SELECT subject, verdict, state, nullif(culprit, '') AS culprit, bugs FROM bug_counts WHERE bugs > 0";
        let counts: Vec<BugCount> = all!(db, sql)?;
        let kinds: Vec<&BugCount> = counts.iter().filter(|count| query.admits(count)).collect();
        let admitted = kinds.iter().map(|kind| kind.bugs).sum();
        let candidates = if admitted <= RARE {
            Some(of_kinds(&mut db, &kinds).await?)
        } else {
            with_rare_words(&mut db, &words).await?
        };

        let from = match candidates {
            Some(_) => "id IN (SELECT value FROM json_each(?1))",
            None => "?1 IS NOT NULL",
        };
        let order = query
            .sort
            .unwrap_or_default()
            .sql(query.reverse == Some(true));
        let sql = format!(
            "SELECT * FROM bugs WHERE {from} AND merged_into IS NULL
                 AND (?2 IS NULL OR +subject = ?2) AND (?3 IS NULL OR verdict = ?3) AND (?8 IS NULL OR culprit = ?8)
                 AND state IN (SELECT value FROM json_each(?4))
                 AND (?5 = '[]' OR NOT EXISTS (SELECT 1 FROM json_each(?5) WHERE NOT instr(lower(words), lower(value))))
             ORDER BY {order} LIMIT ?6 OFFSET ?7"
        );
        let states: Vec<&State> = State::VARIANTS
            .iter()
            .filter(|&&state| query.state.is_none_or(|filter| filter.admits(state)))
            .collect();
        let offset = i64::from(query.page() - 1) * i64::from(per_page);
        let mut bugs: Vec<Bug> = all!(
            db,
            AssertSqlSafe(sql),
            Json(&candidates),
            &query.subject,
            query.verdict,
            Json(states),
            Json(&words),
            per_page + 1,
            offset,
            &query.culprit
        )?;
        let more = bugs.len() > per_page as usize;
        bugs.truncate(per_page as usize);
        let on_last_page = !more && (offset == 0 || !bugs.is_empty());
        let total = if words.is_empty() {
            Some(admitted)
        } else {
            on_last_page.then_some(offset + bugs.len() as i64)
        };
        Ok(BugList {
            bugs,
            more,
            total,
            counts,
        })
    }

    /// Every bug, by number.
    pub async fn all_bugs(&self) -> Result<Vec<Bug>> {
        let sql = "SELECT * FROM bugs WHERE merged_into IS NULL ORDER BY id";
        Ok(all!(self.read().await?, sql)?)
    }
}
