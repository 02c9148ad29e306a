//! The list of bugs: searched, filtered, sorted and paged.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{Bug, BugId, State};
use spvtrip_verdict::VerdictKind;
use sqlx::AssertSqlSafe;
use strum::VariantArray;
use utoipa::{IntoParams, ToSchema};

use crate::limits::require;
use crate::sql::{Json, decode};
use crate::{Db, Result, Store};

const MAX_PAGE: u32 = 1000;
/// Up to this many candidates are taken from an index and sorted. Where there are more, a scan in
/// the list's order fills a page soon.
const RARE: i64 = 200;

/// Which bugs to list.
#[derive(Clone, Default, Serialize, Deserialize, IntoParams, ToSchema)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct BugQuery {
    /// Words that must all occur in the subject, verdict, titles, signatures, trigger, links or notes, in any
    /// case. `#7` finds that bug.
    pub q: Option<String>,
    pub subject: Option<String>,
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub verdict: Option<VerdictKind>,
    /// The guilty pass or step, such as `--ccp`.
    pub culprit: Option<String>,
    /// A state, `active` for open, reported and regressed, or `all`, which is the default.
    #[param(value_type = Option<String>)]
    #[schema(value_type = Option<String>)]
    pub state: Option<StateFilter>,
    /// Only gaps, or with `false` none. The default is both.
    pub gap: Option<bool>,
    #[param(inline)]
    pub sort: Option<Sort>,
    /// Sort the other way round.
    pub reverse: Option<bool>,
    /// From 1.
    #[param(value_type = Option<u32>)]
    #[schema(value_type = Option<u32>)]
    pub page: Option<NonZeroU32>,
    /// At most 1000, which is the default.
    #[param(value_type = Option<u32>)]
    #[schema(value_type = Option<u32>)]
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
    /// The gravest verdict first, and gaps last. A bug that needs an oddity follows the others of its verdict.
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
    /// The highest number that any bug has.
    pub newest: Option<BugId>,
    /// How many match.
    pub total: i64,
    /// How many bugs of each kind the search finds, whatever the filters.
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
    /// Nor do the others count gaps.
    #[serde(default, skip_serializing)]
    #[schema(ignore)]
    pub gap: bool,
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
            && self.gap.is_none_or(|gap| gap == count.gap)
            && (self.culprit.is_none() || self.culprit == count.culprit)
    }
}

pub(crate) async fn counts(db: &mut Db) -> Result<Vec<BugCount>> {
    let sql = "SELECT subject, verdict, state, sum(bugs) AS bugs FROM bug_counts WHERE bugs > 0 AND NOT gap GROUP BY 1, 2, 3";
    Ok(all!(db, sql)?)
}

async fn of_kinds(db: &mut Db, kinds: &[&BugCount]) -> Result<Vec<BugId>> {
    let sql = "SELECT bugs.id FROM json_each(?) CROSS JOIN bugs INDEXED BY bugs_by_kind
     ON (subject, verdict, state) = (value ->> 0, value ->> 1, value ->> 2) AND culprit IS value ->> 3";
    let key = |it: &&BugCount| serde_json::json!([it.subject, it.verdict, it.state, it.culprit]);
    Ok(all!(db, sql, Json(Vec::from_iter(kinds.iter().map(key))))?)
}

/// The words of a search. Each bug's number stands among its words with a space after it.
fn words_of(query: &BugQuery) -> Result<Vec<String>> {
    let search = query.q.as_deref().unwrap_or_default();
    require(search.len() <= 500 && !search.contains('\0'), || {
        "a search is at most 500 bytes of text".into()
    })?;
    let is_number = |word: &str| {
        word.strip_prefix('#')
            .is_some_and(|it| it.parse::<u64>().is_ok())
    };
    let word = |it: &str| format!("{it}{}", if is_number(it) { " " } else { "" });
    Ok(search.split_whitespace().map(word).collect())
}

/// The bugs that have all the words, with their kinds. The index knows words of three letters or more.
async fn search(db: &mut Db, words: &[String]) -> Result<Vec<(BugCount, Vec<BugId>)>> {
    let indexed = words.iter().filter(|word| word.chars().count() >= 3);
    let phrases = Vec::from_iter(indexed.map(|word| format!("\"{}\"", word.replace('"', "\"\""))));
    let from = match phrases.is_empty() {
        true => "?1 IS NOT NULL",
        false => "id IN (SELECT rowid FROM bug_words(?1))",
    };
    let sql = format!(
        "SELECT json_group_array(id), subject, verdict, state, culprit, gap, count(*) AS bugs FROM bugs
         WHERE {from} AND merged_into IS NULL
         AND NOT EXISTS (SELECT 1 FROM json_each(?2) WHERE NOT instr(lower(words), lower(value)))
         GROUP BY subject, verdict, state, culprit, gap"
    );
    let rows = run!(
        fetch_all,
        db,
        AssertSqlSafe(sql),
        phrases.join(" "),
        Json(words)
    )?;
    rows.iter()
        .map(|row| Ok((decode(row)?, decode(row)?)))
        .collect()
}

/// How many bugs of each kind the search finds, and unless they are many without a search, those
/// among them that may pass the filters.
async fn candidates(db: &mut Db, query: &BugQuery) -> Result<(Vec<BugCount>, Option<Vec<BugId>>)> {
    let words = words_of(query)?;
    if !words.is_empty() {
        let found = search(db, &words).await?;
        let ids = found
            .iter()
            .filter(|it| query.admits(&it.0))
            .flat_map(|it| it.1.clone())
            .collect();
        return Ok((found.into_iter().map(|it| it.0).collect(), Some(ids)));
    }
    let sql = "SELECT subject, verdict, state, nullif(culprit, '') AS culprit, gap, bugs FROM bug_counts WHERE bugs > 0";
    let counts: Vec<BugCount> = all!(db, sql)?;
    let kinds: Vec<&BugCount> = counts.iter().filter(|count| query.admits(count)).collect();
    let ids = match kinds.iter().map(|kind| kind.bugs).sum::<i64>() <= RARE {
        true => Some(of_kinds(db, &kinds).await?),
        false => None,
    };
    Ok((counts, ids))
}

/// `limit` of the `candidates` that pass the filters, in order. A negative one stands for all.
async fn page(
    db: &mut Db,
    query: &BugQuery,
    candidates: Option<Vec<BugId>>,
    limit: i64,
    offset: i64,
) -> Result<Vec<Bug>> {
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
         AND state IN (SELECT value FROM json_each(?4)) AND (?5 IS NULL OR gap = ?5)
         ORDER BY {order} LIMIT ?6 OFFSET ?7"
    );
    let states = State::VARIANTS
        .iter()
        .filter(|&&state| query.state.is_none_or(|filter| filter.admits(state)));
    let states = Json(Vec::from_iter(states));
    Ok(all!(
        db,
        AssertSqlSafe(sql),
        Json(&candidates),
        &query.subject,
        query.verdict,
        states,
        query.gap,
        limit,
        offset,
        &query.culprit
    )?)
}

/// The bugs on all of a query's pages.
pub(crate) async fn matching(db: &mut Db, query: &BugQuery) -> Result<Vec<BugId>> {
    let (_, candidates) = candidates(db, query).await?;
    Ok(page(db, query, candidates, -1, 0)
        .await?
        .iter()
        .map(|bug| bug.id)
        .collect())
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
        let mut db = self.read().await?;
        let (counts, candidates) = candidates(&mut db, query).await?;
        let total = counts
            .iter()
            .filter(|it| query.admits(it))
            .map(|it| it.bugs)
            .sum();
        let offset = i64::from(query.page() - 1) * i64::from(per_page);
        let bugs = page(&mut db, query, candidates, per_page.into(), offset).await?;
        Ok(BugList {
            newest: one!(db, "SELECT max(id) FROM bugs")?,
            more: offset + i64::from(per_page) < total,
            bugs,
            total,
            counts,
        })
    }

    /// The bugs on all of a query's pages.
    pub async fn matching(&self, query: &BugQuery) -> Result<Vec<BugId>> {
        matching(&mut *self.read().await?, query).await
    }

    /// Every bug, by number.
    pub async fn all_bugs(&self) -> Result<Vec<Bug>> {
        let sql = "SELECT * FROM bugs WHERE merged_into IS NULL ORDER BY id";
        Ok(all!(self.read().await?, sql)?)
    }
}
