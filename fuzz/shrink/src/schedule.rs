//! Decides which passes run when: on the IR where it keeps the bug, else on the instruction stream,
//! else on bare words.
//!
//! A bug in the spelling, such as a decoration group, is shrunk on the IR too, which is then written
//! in a spelling that has the bug. Candidates that the verifier rejects, that are no smaller or that
//! were tried before cost no test. An edit that failed is passed over until a round finds nothing
//! else, and one last round tries them all again.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use spvtrip_codec::stream::HEADER_WORDS;
use spvtrip_codec::{Module, Rule, Spelling, deserialize, serialize_as, verify_words};

use crate::blind_spot::{BlindSpot, blind_spots};
use crate::cost::Cost;
use crate::draft::{Draft, Edits, Sweep};
use crate::passes::{COARSE, FINE, Find};
use crate::search::{Chunks, Outcome, Search, Stopped};
use crate::survey::Survey;
use crate::{bytes, stream};

/// What is wrong with the input. A candidate may have these faults and no others.
pub(crate) struct Tolerance {
    rules: BTreeSet<Rule>,
    blind_spots: FxHashSet<BlindSpot>,
}

impl Tolerance {
    pub(crate) fn of(words: &[u32]) -> Self {
        let violations = verify_words(words).into_iter();
        let rules: BTreeSet<_> = violations.map(|violation| violation.rule).collect();
        let valid = rules.is_empty().then(|| deserialize(words).ok()).flatten();
        let blind_spots = valid.as_ref().map(blind_spots).unwrap_or_default();
        Self { rules, blind_spots }
    }

    pub(crate) fn allows(&self, words: &[u32]) -> bool {
        let other = Self::of(words);
        // An invalid input has nothing to lose.
        other.rules.is_subset(&self.rules)
            && (!self.rules.is_empty() || other.blind_spots.is_subset(&self.blind_spots))
    }
}

pub(crate) struct Schedule {
    tolerance: Tolerance,
    /// A spelling in which the IR shows the bug, once one is found.
    spelling: Option<Spelling>,
}

impl Schedule {
    pub(crate) fn new(input: &[u32]) -> Self {
        Self {
            tolerance: Tolerance::of(input),
            spelling: None,
        }
    }

    /// Runs passes until one group of them improves something, and says whether one did.
    pub(crate) fn improve(&mut self, search: &mut Search<'_, u32>) -> Result<bool, Stopped> {
        if self.spelling.is_none() {
            self.spelling = find_spelling(search)?;
        }
        if let Some(spelling) = &self.spelling {
            return Ok(self.run(search, spelling, COARSE, Chunks::Halving)?
                || self.run(search, spelling, FINE, Chunks::Single)?
                || stream::delete_singly(search, &self.tolerance)?);
        }
        let is_garbled = [Rule::Header, Rule::WordCount, Rule::Operands]
            .iter()
            .any(|rule| self.tolerance.rules.contains(rule));
        let header = if self.tolerance.rules.contains(&Rule::Header) {
            0
        } else {
            HEADER_WORDS
        };
        Ok(stream::improve(search, &self.tolerance)?
            || (is_garbled && bytes::improve(search, header)?))
    }

    /// Numbers the result's ids from 1, unless the bug depends on them.
    pub(crate) fn tidy(&self, search: &mut Search<'_, u32>) -> Result<(), Stopped> {
        if let (Some(spelling), Ok(mut module)) = (&self.spelling, deserialize(search.best())) {
            module.compact_ids();
            for spelling in [&Spelling::default(), spelling] {
                let words = serialize_as(&module, spelling);
                if words.len() <= search.best().len() && search.offer(words, "ids")? {
                    break;
                }
            }
        }
        Ok(())
    }

    fn run(
        &self,
        search: &mut Search<'_, u32>,
        spelling: &Spelling,
        passes: &[(&'static str, Find)],
        chunks: Chunks,
    ) -> Result<bool, Stopped> {
        let sweeps: &[Sweep] = match chunks {
            Chunks::Halving => &[Sweep::Nothing],
            Chunks::Single => &[
                Sweep::Nothing,
                Sweep::Declarations,
                Sweep::DeclarationsAndCode,
            ],
        };
        let mut improved = false;
        for &(name, find) in passes {
            improved |= search.complete(|search| {
                let Ok(module) = deserialize(search.best()) else {
                    return Ok(Outcome::Nothing);
                };
                let survey = Survey::new(&module);
                let mut found = Edits::default();
                find(&survey, &mut found);
                search.apply(
                    name,
                    chunks,
                    &found.keys,
                    Cost::of(&module),
                    |chosen, to_beat| {
                        let (candidate, cost) = sweeps.iter().find_map(|&sweep| {
                            let mut draft = Draft::new(&survey);
                            draft.sweep = sweep;
                            chosen
                                .iter()
                                .for_each(|&index| found.edits[index](&mut draft));
                            let candidate = draft.finish();
                            let cost = Cost::of(&candidate);
                            cost.improves_on(to_beat).then_some((candidate, cost))
                        })?;
                        let words = serialize_as(&candidate, spelling);
                        self.tolerance.allows(&words).then_some((words, cost))
                    },
                )
            })?;
        }
        Ok(improved)
    }
}

/// Looks for a way to write the IR of the best so far that is still interesting.
fn find_spelling(search: &mut Search<'_, u32>) -> Result<Option<Spelling>, Stopped> {
    let Ok(module) = deserialize(search.best()) else {
        return Ok(None);
    };
    let mut compact: Module = module.clone();
    compact.compact_ids();
    let plain = [
        (&compact, Spelling::default()),
        (&module, Spelling::default()),
    ];

    let choices: [fn(&mut Spelling); 5] = [
        |spelling| spelling.groups = true,
        |spelling| spelling.shuffle_annotations = true,
        |spelling| spelling.shuffle_phis = true,
        |spelling| spelling.repeat_lines = true,
        |spelling| spelling.spare_ids = u32::MAX,
    ];
    let unusual = (0..3).flat_map(|seed| {
        choices.map(|choose| {
            let mut spelling = Spelling::default();
            spelling.seed = seed;
            choose(&mut spelling);
            (&module, spelling)
        })
    });
    for (module, spelling) in plain.into_iter().chain(unusual) {
        if search.offer(serialize_as(module, &spelling), "spelling")? {
            return Ok(Some(spelling));
        }
    }
    Ok(None)
}
