//! How often each pass of the linked optimizer changes a generated module.

use std::collections::HashMap;
use std::process::Command;

use anyhow::Result;
use spvtrip_codec::spec::Op;
use spvtrip_codec::stream;
use spvtrip_oracle::{Case, ListedPass, PassList, Subjects, case_of, optimize};
use spvtrip_smith::{Config, Profile};

use crate::isolated;

const PROFILES: [Profile; 2] = [Profile::Any, Profile::Runnable];

/// The passes of the linked optimizer that fuzzing draws: its recipes, and the single ones.
pub(crate) fn drawn() -> Result<(Vec<ListedPass>, Vec<ListedPass>)> {
    let subject = Subjects::default().get("spirv-opt")?;
    let drawn = PassList::of(&subject)?.passes.into_iter();
    let (singles, recipes) = drawn
        .filter(|pass| pass.drawn)
        .partition(|pass| pass.expands.is_empty());
    Ok((recipes, singles))
}

/// One pass on one module.
struct Job {
    profile: usize,
    seed: usize,
    pass: usize,
    is_prepared: bool,
}

impl Job {
    fn count(modules: usize, passes: usize) -> usize {
        modules * PROFILES.len() * passes * 2
    }

    fn new(number: usize, passes: usize) -> Self {
        let (module, run) = (number / (2 * passes), number % (2 * passes));
        Self {
            profile: module % PROFILES.len(),
            seed: module / PROFILES.len(),
            pass: run / 2,
            is_prepared: run % 2 == 1,
        }
    }
}

pub(crate) fn run(modules: usize, only: Option<&str>) -> Result<()> {
    let (_, mut passes) = drawn()?;
    passes.retain(|pass| only.is_none_or(|text| pass.name.contains(text)));
    if let Some(jobs) = isolated::own_jobs() {
        return serve(&passes, jobs);
    }
    let mut child = Command::new(std::env::current_exe()?);
    child.args(["passes", "--modules", &modules.to_string()]);
    child.args(only.map(|text| format!("--only={text}")));
    let answers = isolated::run(&mut child, 0..Job::count(modules, passes.len()), false)?;

    // For each pass: changed modules of each profile, then runnable ones with other loops.
    let mut counts = vec![[[0; 2]; 3]; passes.len()];
    for (number, answer) in answers.iter().enumerate() {
        let job = Job::new(number, passes.len());
        let (columns, half) = (&mut counts[job.pass], usize::from(job.is_prepared));
        let effect = answer.as_deref().unwrap_or_default();
        columns[job.profile][half] += usize::from(!effect.is_empty());
        let is_runnable = PROFILES[job.profile] == Profile::Runnable;
        columns[2][half] += usize::from(effect == LOOPS && is_runnable);
    }
    println!("Of {modules} modules each. In brackets: after the passes that prepare for it.\n");
    println!("| pass | changes `any` | changes `runnable` | changes its number of loops |");
    println!("| --- | --- | --- | --- |");
    for (pass, columns) in passes.iter().zip(counts) {
        let share = |count: usize| format!("{:.1}%", 100.0 * count as f64 / modules as f64);
        let cells = columns.map(|[alone, prepared]| match pass.after.is_empty() {
            true => share(alone),
            false => format!("{} ({})", share(alone), share(prepared)),
        });
        println!("| `{}` | {} |", pass.name, cells.join(" | "));
    }
    Ok(())
}

const LOOPS: &str = "loops";

/// Answers with nothing for a module that stays as it is.
fn serve(passes: &[ListedPass], jobs: std::ops::Range<usize>) -> Result<()> {
    let optimize =
        |case: &Case, passes: &[String]| Some(case.with_words(optimize(case, passes).ok()?));
    let loops = |case: &Case| {
        let instructions = stream::instructions(&case.words);
        instructions.filter(|it| it.op() == Op::LoopMerge).count()
    };
    // The current module after each preparation, and that once more through no pass at all, which
    // is enough to renumber its debug instructions.
    let (mut current, mut prepared) = (None, HashMap::new());
    isolated::serve(jobs, |number| {
        let job = Job::new(number, passes.len());
        let pass = &passes[job.pass];
        if job.is_prepared && pass.after.is_empty() {
            return Ok(String::new());
        }
        if current.replace((job.profile, job.seed)) != Some((job.profile, job.seed)) {
            prepared.clear();
        }
        let preparation = if job.is_prepared {
            &pass.after[..]
        } else {
            &[]
        };
        if !prepared.contains_key(preparation) {
            let generated = Config::new(PROFILES[job.profile]).from_seed(job.seed as u64);
            let before = optimize(&case_of(&generated), preparation);
            prepared.insert(
                preparation,
                before.and_then(|it| Some((optimize(&it, &[])?, it))),
            );
        }
        let Some((idle, before)) = &prepared[preparation] else {
            return Ok(String::new());
        };
        let effect = match optimize(before, std::slice::from_ref(&pass.name)) {
            Some(after) if loops(&after) != loops(before) => LOOPS,
            // The header holds the bound, which a pass may raise without using it.
            Some(after) if after.words[5..] != idle.words[5..] => "other",
            _ => "",
        };
        Ok(effect.to_owned())
    })
}
