//! What each of `check`'s findings means: whether it is known, new or a regression.

use std::collections::BTreeMap;

use anyhow::Result;
use spvtrip_oracle::{Excuse, Subject};
use spvtrip_worker::{Hit, Investigator};

use super::Row;
use super::causes::{Found, Group, Grouper};
use crate::gate::cases::Cases;
use crate::gate::of_run::new_ground;
use crate::gate::review::{Entry, Review, Standing};

/// A review, and which findings each of its entries has.
#[derive(Default)]
pub(super) struct Reviewed {
    pub review: Review,
    /// For each entry, its subject's column and the rows of its files.
    pub cells: Vec<(usize, Vec<usize>)>,
    /// The index of each finding's entry, by its row and column.
    entries: BTreeMap<(usize, usize), usize>,
}

impl Reviewed {
    pub(super) fn new(
        subjects: &[Subject],
        rows: &[Row],
        grouper: &Grouper<'_>,
        cases: &mut Cases<'_>,
    ) -> Result<Self> {
        let (mut all, mut shared) = (Vec::new(), BTreeMap::<_, u64>::new());
        for (column, subject) in subjects.iter().enumerate() {
            let (mut findings, mut untaken) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
            for (row, cell) in rows.iter().map(|it| &it.cells[column]).enumerate() {
                let Some(input) = &cell.input else { continue };
                let (verdict, culprit) = (&cell.verdict, cell.culprit.as_deref());
                match verdict.excused.as_deref() {
                    None => findings.push(Found {
                        row,
                        input,
                        verdict,
                        culprit,
                    }),
                    Some(it) if it.excuse == Excuse::Shared => {
                        *shared.entry(&it.finding.signature).or_default() += 1
                    }
                    Some(it) => (untaken.entry(&it.finding.signature).or_default()).push((
                        row,
                        input,
                        &it.finding,
                    )),
                }
            }
            let groups = match findings.is_empty() {
                true => Vec::new(),
                false => grouper.group(subject.name(), findings)?,
            };
            let standings = grouper.jobs.map_with_children_if(
                groups.iter().collect(),
                subject.base().is_some(),
                |group, child| {
                    let investigator = child.map(|it| {
                        Investigator::new(grouper.local, subject.name(), it, grouper.jobs.stop)
                    });
                    standing(group, investigator.transpose()?)
                },
            )?;
            for (group, standing) in groups.iter().zip(standings) {
                let fails = standing >= Standing::New;
                let filed = Vec::from_iter(group.0.iter().filter_map(|it| it.filed()));
                let build = grouper.local.build(subject.name())?;
                let entry = Entry {
                    standing,
                    fails,
                    subject: subject.name().to_owned(),
                    verdict: group.0[0].verdict,
                    title: group.title(),
                    bug: None,
                    files: Vec::new(),
                    case: if fails {
                        cases.add_unfiled(&build, &filed)?
                    } else {
                        None
                    },
                };
                all.push((entry, column, group.rows()));
            }
            for findings in untaken.into_values() {
                let smallest = findings.iter().min_by_key(|it| it.1.size());
                let &(row, input, verdict) = smallest.expect("a signature has a finding");
                let hit = Hit {
                    subject: subject.name().to_owned(),
                    origin: rows[row].name(),
                    input: input.clone(),
                    verdict: verdict.clone(),
                };
                all.push((
                    new_ground(&hit, grouper.local, cases)?,
                    column,
                    findings.iter().map(|it| it.0).collect(),
                ));
            }
        }

        all.sort_by_key(|(it, ..)| (it.standing, std::cmp::Reverse(it.verdict)));
        let mut reviewed = Self::default();
        reviewed.review.base = subjects[0].base().map(|it| it.name().to_owned());
        reviewed.review.shared = (shared.values().sum(), shared.len());
        for (index, (entry, column, own)) in all.into_iter().enumerate() {
            let files = own.iter().map(|&row| rows[row].name()).collect();
            reviewed.review.entries.push(Entry { files, ..entry });
            reviewed
                .entries
                .extend(own.iter().map(|&row| ((row, column), index)));
            reviewed.cells.push((column, own));
        }
        Ok(reviewed)
    }

    pub(super) fn entry(&self, row: usize, column: usize) -> Option<&Entry> {
        (self.entries.get(&(row, column))).map(|&it| &self.review.entries[it])
    }
}

/// There is an investigator if there is a base.
fn standing(group: &Group<'_>, investigator: Option<Investigator<'_>>) -> Result<Standing> {
    if group.is_known() {
        return Ok(Standing::Known);
    }
    let Some(mut investigator) = investigator else {
        return Ok(Standing::New);
    };
    for input in group.0.iter().filter_map(|it| it.input()) {
        if investigator.is_steady(input)? {
            return Ok(Standing::Regression);
        }
    }
    Ok(Standing::Flaky)
}
