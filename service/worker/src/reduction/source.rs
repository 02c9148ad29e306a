//! Shrinks a user's source file: with `llvm-reduce` where that applies, and then by lines and brackets.

use std::time::Instant;

use anyhow::Result;
use spvtrip_oracle::Language;
use spvtrip_protocol::Input;

use super::{Reduced, Reducer, Run, llvm_reduce};

impl Reducer<'_> {
    pub(super) fn improve_source(
        &self,
        best: &mut Reduced,
        deadline: Option<Instant>,
        run: &mut Run<'_>,
        progress: &mut dyn FnMut(&Input, &str),
    ) -> Result<()> {
        let source = best
            .input
            .source()
            .filter(|it| it.language == Language::LlvmIr);
        if let Some((source, program)) = source.cloned().zip(self.llvm_reduce.as_ref()) {
            let is_late = || (self.give_up)() || deadline.is_some_and(|it| Instant::now() > it);
            let mut test = |text: String| {
                let candidate = Input::Source(source.with_text(text));
                let verdict = run(&candidate, self.failure.hasty)?;
                let is_it = self.is_it(&verdict);
                best.tests += 1;
                if is_it && candidate.size() < best.input.size() {
                    progress(&candidate, "llvm-reduce");
                    (best.input, best.verdict) = (candidate, verdict);
                }
                Ok(is_it)
            };
            llvm_reduce::run(program, &source.text, &is_late, &mut test)?;
        }
        self.reduce_input(best, None, deadline, run, progress)
    }
}
