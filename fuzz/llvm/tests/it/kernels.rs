//! Generated kernels with forms drawn for them, and LLVM's programs.

use std::io::Write;
use std::ops::Range;
use std::process::{Command, Stdio};

use spvtrip_codec::Module;
use spvtrip_llvm::{Form, Forms};
use spvtrip_smith::{Config, Profile};

/// `SPVTRIP_SEEDS`, or else `default`.
pub(crate) fn seeds(default: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("SPVTRIP_SEEDS") else {
        return default;
    };
    let (start, end) = text.split_once("..").expect("a range such as 0..100");
    start.parse().unwrap()..end.parse().unwrap()
}

/// Each form has its turn at getting its material, beside few or many others.
pub(crate) fn drawn(profile: Profile, seed: u64) -> (Module, Forms) {
    let mut rng = fastrand::Rng::with_seed(!seed);
    let (own, density) = (
        Form::ALL[(seed / 2) as usize % Form::ALL.len()],
        rng.f32() / 2.0,
    );
    let others = Forms::from_iter(Forms::ALL.iter().filter(|_| rng.f32() < density));
    let mut config = Config::new(profile);
    config.required = own.material().parse().unwrap();
    (config.from_seed(seed).module, others | own)
}

/// What a command prints for this input, or its complaint.
pub(crate) fn pipe(command: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(input).unwrap();
    std::io::Seek::rewind(&mut file).unwrap();
    let mut program = Command::new(command[0]);
    let output = program
        .args(&command[1..])
        .stdin(Stdio::from(file))
        .output();
    let output = output.unwrap_or_else(|error| panic!("{}: {error}", command[0]));
    // Invalid debug information is only a warning, so all but these count.
    let harmless = ["create target machine", "loop not unrolled"];
    let is_harmless = |line: &str| harmless.iter().any(|it| line.contains(it));
    let log = String::from_utf8_lossy(&output.stderr);
    match output.status.success() && log.lines().all(is_harmless) {
        true => Ok(output.stdout),
        false => Err(format!("{}: {log}", command[0])),
    }
}

/// Checks each seed on all cores, and fails with the first few complaints.
pub(crate) fn check_each(seeds: Range<u64>, check: impl Fn(u64) -> Result<(), String> + Sync) {
    let queue = std::sync::Mutex::new(seeds);
    let next = || queue.lock().unwrap().next();
    let work = || {
        let failure = |seed| check(seed).err().map(|it| format!("seed {seed}: {it}"));
        Vec::from_iter(std::iter::from_fn(next).filter_map(failure).take(4))
    };
    let failures: Vec<_> = std::thread::scope(|scope| {
        let cores = std::thread::available_parallelism().unwrap().get();
        let threads = Vec::from_iter((0..cores).map(|_| scope.spawn(work)));
        threads
            .into_iter()
            .flat_map(|it| it.join().unwrap())
            .collect()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
