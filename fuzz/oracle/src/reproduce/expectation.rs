//! What a regression test looks for in the assembly of an output, so that it fails on the wrong one.

use std::collections::BTreeSet;

use spvtrip_codec::disassemble;

use super::{Expect, Regression};

/// A regular expression for part of a line. FileCheck and C++ both read it the same way.
pub(super) enum Expectation {
    Has(String),
    Lacks(String),
}

/// What tools add and drop as they please.
const INCIDENTAL: &[&str] = &[
    "OpName",
    "OpMemberName",
    "OpSource",
    "OpString",
    "OpLine",
    "OpNoLine",
    "OpCapability",
    "OpExtension",
    "OpEntryPoint",
    "OpType",
    "OpFunction",
    "OpLabel",
    "OpBranch",
    "OpReturn",
    "OpVariable",
    "OpModuleProcessed",
    "OpExtInstImport",
];

/// The instructions of a module, each from its opcode on, with a pattern in place of each id.
fn shapes(words: &[u32]) -> Vec<String> {
    let is_plain = |word: &str| {
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_%".contains(c))
    };
    let shape = |line: &str| {
        let words = line
            .split_whitespace()
            .skip_while(|it| !it.starts_with("Op"));
        // spirv-dis may write floats, masks and strings in its own way.
        let words = words
            .take_while(|it| is_plain(it))
            .map(|it| if it.starts_with('%') { "%[^ ]+" } else { it });
        Vec::from_iter(words).join(" ")
    };
    let shapes = disassemble(words)
        .lines()
        .filter(|it| !it.starts_with(';'))
        .map(shape)
        .collect::<Vec<_>>();
    shapes
        .into_iter()
        .filter(|it| !it.is_empty() && !INCIDENTAL.iter().any(|op| it.starts_with(op)))
        .collect()
}

impl Regression<'_> {
    /// `None` where no line tells the wrong output from the input.
    pub(super) fn expectation(&self) -> Option<Expectation> {
        let wrong = match &self.expect {
            // A compiler may use any instructions, so those of the kernel say nothing of a right output.
            _ if self.source.is_some() => return None,
            Expect::Mentions(word) => return Some(Expectation::Has(word.clone())),
            Expect::Agrees(_) | Expect::SameWords => self.wrong_output?,
            _ => return None,
        };
        let (before, after) = (shapes(&self.case.words), shapes(wrong));
        let only_in = |own: &[String], other: &[String]| -> Vec<String> {
            let other = BTreeSet::from_iter(other);
            // A pattern also matches each line that starts like it.
            let is_own = |it: &&String| !other.iter().any(|line| line.starts_with(&**it));
            own.iter().filter(is_own).cloned().collect()
        };
        let (lost, gained) = (only_in(&before, &after), only_in(&after, &before));
        // The last computation is the nearest to the result. Declarations stand before the code.
        let is_access = |it: &&String| {
            ["OpLoad", "OpStore", "OpAccessChain"]
                .iter()
                .any(|op| it.starts_with(op))
        };
        let last = |shapes: &[String]| {
            shapes
                .iter()
                .rfind(|it| !is_access(it))
                .or(shapes.last())
                .cloned()
        };
        let (has, lacks) = (
            last(&lost).map(Expectation::Has),
            last(&gained).map(Expectation::Lacks),
        );
        // An optimizer may rightly lose anything, and a translator add anything.
        match self.is_optimizer {
            true => lacks.or(has),
            false => has.or(lacks),
        }
    }
}
