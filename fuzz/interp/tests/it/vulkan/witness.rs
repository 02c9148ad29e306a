//! Compares interpreter and driver in a child process, since the driver can crash.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use fastrand::Rng;
use spvtrip_codec::{Module, deserialize};
use spvtrip_interp::Byte;

use super::driver::Driver;
use crate::generated::{defined_outcome, random_inputs};

const IS_CHILD: &str = "SPVTRIP_LAVAPIPE_CHILD";
/// Tells the child's answers from what the test harness prints.
const ANSWER: &str = "answer: ";

#[derive(Default)]
pub(super) struct Witness(Option<Child>);

impl Witness {
    /// `same`, `undefined`, `empty`, `crashed`, `refused: ...` or `different: ...`, on the inputs of `seed`.
    /// The interpreter runs the first module, and the driver the second.
    pub(super) fn compare(&mut self, words: &[u32], driven: &[u32], seed: u32) -> String {
        let child = self.0.get_or_insert_with(|| {
            let mut this_test = Command::new(std::env::current_exe().unwrap());
            this_test
                .args(["--ignored", "--nocapture", "vulkan::"])
                .env(IS_CHILD, "1");
            this_test.env("MESA_SHADER_CACHE_DISABLE", "true");
            this_test
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .spawn()
                .unwrap()
        });
        let request: String = [seed, words.len() as u32]
            .iter()
            .chain(words)
            .chain(driven)
            .map(|word| format!("{word} "))
            .collect();
        writeln!(child.stdin.as_mut().unwrap(), "{request}").unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap())
            .lines()
            .map(Result::unwrap);
        let answer = lines.find_map(|line| Some(line.split_once(ANSWER)?.1.to_owned()));
        answer.unwrap_or_else(|| {
            let status = self.0.take().unwrap().wait().unwrap();
            assert!(
                status.code().is_none(),
                "the child failed, and not by a signal"
            );
            "crashed".to_owned()
        })
    }
}

/// In the child, answers until the parent is gone and then exits. In the parent, does nothing.
pub(super) fn serve() {
    if std::env::var_os(IS_CHILD).is_none() {
        return;
    }
    let driver = Driver::open().expect("lavapipe starts");
    for request in std::io::stdin().lines().map(Result::unwrap) {
        let numbers: Vec<u32> = request
            .split_whitespace()
            .map(|word| word.parse().unwrap())
            .collect();
        let (words, driven) = numbers[2..].split_at(numbers[1] as usize);
        let modules = [words, driven].map(|words| deserialize(words).unwrap());
        println!("{ANSWER}{}", compare(&driver, &modules, numbers[0]));
    }
    std::process::exit(0)
}

fn compare(driver: &Driver, [module, driven]: &[Module; 2], seed: u32) -> String {
    let has_entry_point = !module.entry_points.is_empty();
    let inputs = has_entry_point.then(|| random_inputs(module, &mut Rng::with_seed(seed.into())));
    let Some(Ok(inputs)) = inputs else {
        return "undefined".to_owned();
    };
    let Ok(expected) = defined_outcome(module, &inputs) else {
        return "undefined".to_owned();
    };
    let actual = match driver.run(driven, &inputs) {
        Ok(actual) => actual,
        Err(error) => return format!("refused: {error}"),
    };
    if actual.values().all(Vec::is_empty) {
        return "empty".to_owned();
    }
    for (slot, actual) in actual {
        for (at, (&expected, actual)) in expected.buffers[&slot].iter().zip(actual).enumerate() {
            if matches!(expected, Byte::Known(byte) if byte != actual) {
                return format!("different: byte {at} of {slot} is {actual}, not {expected:?}");
            }
        }
    }
    "same".to_owned()
}
