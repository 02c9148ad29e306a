//! Finds out what the fault of a reduced module is about, by trying the shrinker's cures on it.

mod probes;
mod title;

use anyhow::Result;
use spvtrip_codec::stream;
use spvtrip_oracle::{Case, Executed, Verdict, VerdictKind};
use spvtrip_protocol::{Blob, Cure, Diagnosis, Nearest, Reach, fitting_name};
use spvtrip_shrink::{cures, swapped_for_twin, without};

use crate::culprit::{Culprit, RunCase, passes_of};
use crate::forms::{self, construct_names, trigger};

/// How many features are taken out in turn to find a module that passes, if no cure gives one.
const NEAREST_TRIES: usize = 3;

/// A fault that does not shrink below this depends on sizes or on ids, so any edit may hide it.
const MOST_INSTRUCTIONS: usize = 150;

/// `run` must repeat a case if the failure does not always show.
pub(crate) fn diagnose(
    case: &Case,
    verdict: &Verdict,
    culprit: Option<&Culprit>,
    run: &mut RunCase<'_>,
) -> Result<Diagnosis> {
    let mut diagnosis = Diagnosis {
        pass: culprit.and_then(Culprit::pass).map(fitting_name),
        features: trigger(case),
        located: verdict.kind == VerdictKind::Crash && !verdict.is_vague(),
        cures: Vec::from_iter(earlier_passes(case, verdict, run)?),
        ..Diagnosis::default()
    };
    let nearest = |remedy: &str, words: &[u32]| Nearest {
        remedy: fitting_name(remedy),
        module: Blob::from_words(words),
    };
    let mut plainer = None;
    for form in forms::used(case).iter() {
        let (edited, cure) = (forms::without_form(case, form), forms::cure(form));
        let now = run(&edited)?;
        if is_cured(verdict, &now) {
            if now.kind == VerdictKind::Pass && plainer.is_none() {
                (diagnosis.nearest, plainer) =
                    (Some(nearest(&cure.remedy, &case.words)), Some(edited));
            }
            diagnosis.cures.push(cure);
        }
    }
    let mut verdict_of = |words: &[u32]| run(&case.with_words(words.to_vec()));
    // A module that was broken on purpose is at fault for the rule that it breaks.
    let mut candidates = if case.rules.broken.is_none()
        && stream::instructions(&case.words).count() <= MOST_INSTRUCTIONS
    {
        cures(&case.words)
    } else {
        Vec::new()
    };
    // That a module without a decoration cannot lose it says more than any accident of another edit.
    let is_lost = |cure: &spvtrip_shrink::Cure| {
        let lost = verdict
            .summary
            .rsplit_once(" lost ")
            .filter(|_| verdict.kind == VerdictKind::Changed);
        cure.reach == spvtrip_shrink::Reach::Feature
            && lost.is_some_and(|it| cure.construct.contains(it.1))
    };
    candidates.sort_by_key(|it| (!it.is_spelling(), !is_lost(it)));
    let mut suspected = None;
    for cure in candidates {
        let now = verdict_of(&cure.words)?;
        // Where an opcode became its twin, the output itself shows a cure, whatever could be run.
        let keeps_opcodes = now.kind != VerdictKind::WrongResult
            && has_swap(&case.words, verdict) == Some(true)
            && has_swap(&cure.words, &now) == Some(false);
        if is_cured(verdict, &now) || keeps_opcodes && verdict.kind == VerdictKind::WrongResult {
            if now.kind == VerdictKind::Pass {
                diagnosis
                    .nearest
                    .get_or_insert_with(|| nearest(cure.remedy, &cure.words));
            }
            diagnosis.cures.push(stored(&cure));
            if cure.is_spelling() {
                break;
            }
        } else if now.is_finding()
            && now.signature != verdict.signature
            && cure.reach != spvtrip_shrink::Reach::General
        {
            suspected.get_or_insert(cure.construct);
        }
    }
    let features = title::salient(&diagnosis.features).into_iter();
    for feature in features.take(if diagnosis.nearest.is_none() {
        NEAREST_TRIES
    } else {
        0
    }) {
        if let Some(words) = without(&case.words, &[feature.to_owned()])
            && let now = verdict_of(&words)?
            && now.kind == VerdictKind::Pass
            && is_cured(verdict, &now)
        {
            diagnosis.nearest = Some(nearest(&format!("take out {feature}"), &words));
            break;
        }
    }
    if is_clean_refusal(verdict) {
        let edited = diagnosis
            .nearest
            .as_ref()
            .map(|it| case.with_words(it.module.words()));
        let accepted = plainer
            .or(edited)
            .map(|it| construct_names(&it))
            .unwrap_or_default();
        let mut suspects = construct_names(case);
        suspects.retain(|it| !accepted.contains(it));
        for (construct, is_sure) in probes::unaccepted(case, verdict, suspects, run)? {
            diagnosis
                .always_refused
                .extend(is_sure.then(|| construct.clone()));
            diagnosis.refused.push(construct);
        }
    }
    diagnosis.title = title::title(case, verdict, &diagnosis, suspected.as_deref());
    Ok(diagnosis)
}

/// A module that is declined, or fails in another way, may still have the fault. So may one whose
/// results were not compared.
fn is_cured(fault: &Verdict, now: &Verdict) -> bool {
    let is_compared = |it: &Executed| {
        it.total_skip()
            .is_none_or(|skip| [Executed::UNCHANGED, Executed::NO_RESULT].contains(&&*skip.reason))
    };
    // A subject that only loses a hint has read the module, and written a valid one.
    let gets_through =
        now.kind == VerdictKind::Pass || now.minor && fault.kind != VerdictKind::Changed;
    gets_through
        && (fault.kind != VerdictKind::WrongResult
            || now.executed.as_ref().is_some_and(is_compared))
}

/// Whether the output has the signed or unsigned twin of an opcode in its place.
fn has_swap(words: &[u32], verdict: &Verdict) -> Option<bool> {
    Some(!swapped_for_twin(words, verdict.output.as_ref()?).is_empty())
}

/// A subject that cannot read its own output does not lack a feature.
fn is_clean_refusal(verdict: &Verdict) -> bool {
    verdict.kind == VerdictKind::RejectsValid && !verdict.notes.second_trip
}

fn stored(cure: &spvtrip_shrink::Cure) -> Cure {
    use spvtrip_shrink::Reach as R;
    Cure {
        name: fitting_name(&cure.name),
        construct: fitting_name(&cure.construct),
        remedy: cure.remedy.to_owned(),
        reach: match cure.reach {
            R::General => Reach::General,
            R::Feature => Reach::Feature,
            R::Construct => Reach::Construct,
            R::Shared => Reach::Shared,
        },
        oddity: cure.is_oddity,
    }
}

/// The one cure that edits the pipeline: the fault needs what earlier passes have left in memory.
fn earlier_passes(case: &Case, verdict: &Verdict, run: &mut RunCase<'_>) -> Result<Option<Cure>> {
    let [earlier @ .., _, last] = passes_of(case) else {
        return Ok(None);
    };
    let before = run(&case.with_passes(&passes_of(case)[..=earlier.len()]))?;
    let Some(words) = before.output.filter(|_| before.kind == VerdictKind::Pass) else {
        return Ok(None);
    };
    let alone = run(&case
        .with_words(words)
        .with_passes(std::slice::from_ref(last)))?;
    Ok(is_cured(verdict, &alone).then(|| Cure {
        name: "earlier passes".into(),
        construct: "stale state from an earlier pass".into(),
        remedy: "run the last pass in a process of its own".into(),
        reach: Reach::Construct,
        oddity: false,
    }))
}
