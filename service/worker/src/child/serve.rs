//! The child's side: it answers requests until the parent hangs up.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use anyhow::Result;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::Serialize;
use serde::de::DeserializeOwned;
use spvtrip_codec::stream::HEADER_WORDS;
use spvtrip_oracle::{
    Case, LIBRARY_MEMORY_MIB, PassList, Settings, SetupError, Stage, Subject, Subjects, Verdict,
    VerdictKind, judge, judge_source, output_of, starts, try_out,
};

use super::message::{DONE, Event, Execution, GIVING_UP, JOURNAL, Request, Setup};
use super::support::SupportSampler;
use crate::recipe::ModuleRecipe;

pub fn serve() -> Result<()> {
    super::process::end_with_parent()?;
    let address_space = getrlimit(Resource::As);
    lower(Resource::As, LIBRARY_MEMORY_MIB << 20)?;
    lower(Resource::Core, 0)?;
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    answer_all(&mut socket, address_space).or_else(|error| {
        let cause = format!("{error:#}");
        Ok(socket.write_all(&[&[GIVING_UP], cause.as_bytes()].concat())?)
    })
}

fn answer_all(socket: &mut UnixStream, address_space: Rlimit) -> Result<()> {
    let Some(Setup { config, settings }) = receive(socket)? else {
        return Ok(());
    };
    let mut journal = Journal {
        file: File::options()
            .append(true)
            .open(std::env::temp_dir().join(JOURNAL))?,
        log: File::from(io::stderr().as_fd().try_clone_to_owned()?),
    };
    let subjects = config
        .as_deref()
        .map(Subjects::load)
        .transpose()?
        .unwrap_or_default();
    let get = |name: &str| -> Result<Subject> {
        let subject = subjects.get(name)?;
        // A driver reserves far more addresses than it uses, so only its data is limited.
        if subject.is_device() {
            lower(Resource::Data, LIBRARY_MEMORY_MIB << 20)?;
            setrlimit(Resource::As, address_space)?;
        }
        Ok(subject)
    };
    let mut known = HashMap::new();
    while let Some(request) = receive(socket)? {
        match request {
            Request::Assemble(text, env) => {
                journal.answer(settings.validator.assemble(&text, env))?
            }
            Request::Validate(case) => journal.answer(settings.validator.validate(&case))?,
            Request::Settle(rules, words) => journal.answer(
                settings
                    .validator
                    .settle(&rules, words)
                    .map(|case| case.rules),
            )?,
            Request::TryOut(name) => journal.answer(try_out(&get(&name)?, &settings))?,
            Request::Supported(name) => journal.answer(get(&name)?.supported())?,
            Request::Starts(name) => journal.answer(starts(&get(&name)?))?,
            Request::ListPasses(name) => journal.answer(PassList::of(&subjects.get(&name)?))?,
            Request::Judge {
                subject,
                case,
                timeout,
                shortcuts,
            } => {
                let mut settings = shortcuts.settings(&settings, timeout);
                // Shrinking takes the module from between two passes.
                settings.keeps_output = case.rules.passes.is_some();
                let subject = &look_up(&mut known, get, subject)?.subject;
                let verdict = journal.follow(|enter| judge(subject, &case, &settings, enter))?;
                journal.answer(verdict)?;
            }
            Request::JudgeSource {
                subject,
                source,
                timeout,
                shortcuts,
            } => {
                let settings = shortcuts.settings(&settings, timeout);
                let subject = &look_up(&mut known, get, subject)?.subject;
                let verdict =
                    journal.follow(|enter| judge_source(subject, &source, &settings, enter))?;
                journal.answer(verdict)?;
            }
            Request::Fuzz(subject, recipes) => {
                let Known {
                    subject,
                    passed,
                    support,
                } = look_up(&mut known, get, subject)?;
                let mut settings = settings.clone();
                settings.fork_server = true;
                for recipe in recipes {
                    settings.screen =
                        !matches!(recipe.module, ModuleRecipe::Given { mutation: None, .. });
                    settings.keeps_output = recipe.measures_last_pass;
                    let (made, start) = (recipe.make(), Instant::now());
                    let verdict =
                        journal.follow(|enter| judge(subject, &made.case, &settings, enter))?;
                    let is_lost = verdict.as_ref().is_ok_and(|it| it.notes.device_lost);
                    journal.answer(verdict.map(|mut verdict| {
                        let is_pass = !verdict.is_finding();
                        let output = verdict.output.take_if(|_| is_pass);
                        let last_pass_worked = output.and_then(|it| {
                            has_last_pass_worked(subject, &made.case, &it, &settings)
                        });
                        let new_opcodes = match verdict.kind {
                            VerdictKind::Pass => {
                                made.opcodes().filter(|op| passed.insert(*op)).collect()
                            }
                            _ => Vec::new(),
                        };
                        Execution {
                            constructs: support.sample(&made.case, &verdict, start.elapsed()),
                            new_opcodes,
                            last_pass_worked,
                            ..Execution::new(subject, made, verdict)
                        }
                    }))?;
                    if is_lost {
                        break;
                    }
                }
            }
        }
        socket.write_all(&[DONE])?;
    }
    Ok(())
}

/// Whether the output is another without the pipeline's last pass.
fn has_last_pass_worked(
    subject: &Subject,
    case: &Case,
    output: &[u32],
    settings: &Settings,
) -> Option<bool> {
    let instructions = |words: &[u32]| words.get(HEADER_WORDS..).map(<[u32]>::to_vec);
    if instructions(output) == instructions(&case.words) {
        return Some(false);
    }
    let (_, earlier) = case.rules.passes.as_ref()?.split_last()?;
    let without = output_of(subject, &case.with_passes(earlier), settings).ok()??;
    Some(instructions(output) != instructions(&without))
}

/// A subject that has been asked for before.
struct Known {
    subject: Subject,
    /// The opcodes of the modules that passed.
    passed: HashSet<u16, rustc_hash::FxBuildHasher>,
    support: SupportSampler,
}

fn look_up(
    known: &mut HashMap<String, Known>,
    get: impl Fn(&str) -> Result<Subject>,
    name: String,
) -> Result<&mut Known> {
    use std::collections::hash_map::Entry;
    Ok(match known.entry(name) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => {
            let subject = get(entry.key())?;
            entry.insert(Known {
                subject,
                passed: HashSet::default(),
                support: SupportSampler::new(),
            })
        }
    })
}

struct Journal {
    file: File,
    log: File,
}

impl Journal {
    /// Notes each stage that a trial enters.
    fn follow(
        &mut self,
        trial: impl FnOnce(&mut dyn FnMut(Stage)) -> Result<Verdict, SetupError>,
    ) -> Result<Result<Verdict, SetupError>> {
        // The log of a crash holds nothing that was printed for an earlier module.
        if self.log.metadata()?.len() > 0 {
            self.log.set_len(0)?;
        }
        let mut written = Ok(());
        let verdict = trial(&mut |stage| {
            if written.is_ok() {
                written = self.write(&Event::<()>::Entered(stage));
            }
        });
        written.map(|()| verdict)
    }

    fn answer(&mut self, answer: impl Serialize) -> Result<()> {
        self.write(&Event::Answered(answer))
    }

    fn write(&mut self, event: &Event<impl Serialize>) -> Result<()> {
        Ok(self.file.write_all(&postcard::to_stdvec(event)?)?)
    }
}

fn receive<T: DeserializeOwned>(socket: &mut UnixStream) -> Result<Option<T>> {
    let mut length = [0; size_of::<usize>()];
    match socket.read_exact(&mut length) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
        read => read?,
    }
    let mut body = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut body)?;
    Ok(Some(postcard::from_bytes(&body)?))
}

/// Lowers the soft limit only, so that a command subject can be given a limit of its own.
fn lower(resource: Resource, to: u64) -> io::Result<()> {
    let mut limit = getrlimit(resource);
    limit.current = Some(limit.current.map_or(to, |current| current.min(to)));
    Ok(setrlimit(resource, limit)?)
}
