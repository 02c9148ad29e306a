//! What does not change a module's meaning. This file has the core's sources and lines.

mod info;
mod names;
mod notes;

use spvtrip_codec::spec::SourceLanguage;
use spvtrip_codec::{DebugInfo, Id, Line, Text, Version};

use super::Generator;
use crate::Feature;

/// What later debug instructions refer to.
#[derive(Default)]
pub(super) struct Sources {
    file: Option<Id>,
    header: Option<Id>,
}

/// The text of any source. Every position lies within its first [`LINES`] lines and [`COLUMNS`]
/// columns, as spirv-val asks.
const SOURCE: &str = "\
// größe, 雪 and 🦀
#include \"smith.h\"
#define TWICE(x) x + x
struct S { uint m; };
uint f(uint p) {
\treturn TWICE(p);
} // end of f
void main() {
  uint v = f(1);
  if (v > 1) {
    v = f(v); }
} // end of main
";
const LINES: u32 = 12;
const COLUMNS: u32 = 8;

impl Generator<'_> {
    pub(super) fn string(&mut self, text: &str) -> Id {
        let id = self.builder.id();
        self.builder.module.debug.push(DebugInfo::String {
            id,
            text: text.into(),
        });
        id
    }

    fn file(&mut self) -> Id {
        let file = self.debug.file.unwrap_or_else(|| self.string("smith.src"));
        *self.debug.file.insert(file)
    }

    /// A file that the main one includes.
    fn header_file(&mut self) -> Id {
        let file = self.debug.header.unwrap_or_else(|| self.string("smith.h"));
        *self.debug.header.insert(file)
    }

    /// The source text in two pieces. Each is a literal string, so it is UTF-8 by itself
    /// (specification 2.2.1).
    fn cut_source(&mut self) -> (&'static str, &'static str) {
        let wanted = self.choices.below(48) as usize;
        let cut = (0..=wanted).rfind(|&at| SOURCE.is_char_boundary(at));
        SOURCE.split_at(cut.unwrap_or(0))
    }

    pub(super) fn begin_debug_info(&mut self) {
        if !self.has(Feature::DebugInfo) {
            return;
        }
        let (language, version) = match self.is_kernel() {
            true => self.choices.pick(&[
                (SourceLanguage::OpenCL_C, 102_000),
                (SourceLanguage::OpenCL_C, 200_000),
            ]),
            false => self.choices.pick(&[
                (SourceLanguage::GLSL, 450),
                (SourceLanguage::HLSL, 600),
                (SourceLanguage::Unknown, 0),
            ]),
        };
        let detail = self.choices.below(4);
        let file = (detail > 0).then(|| self.file());
        let (text, rest) = match detail {
            3 => self.cut_source(),
            _ => (SOURCE, ""),
        };
        let module = &mut self.builder.module;
        module.debug.push(DebugInfo::Source {
            language,
            version,
            file,
            text: (detail > 1).then(|| Text::new(text)),
        });
        module
            .debug
            .extend((detail == 3).then(|| DebugInfo::SourceContinued(Text::new(rest))));
        if self.choices.one_in(3) {
            module
                .debug
                .push(DebugInfo::SourceExtension("GL_EXT_smith".into()));
        }
        if module.version >= Version::V1_1 && self.choices.one_in(3) {
            module.processes.push("generated".into());
        }
    }

    /// Most compilers give lines only to what is in functions.
    pub(super) fn settle_lines(&mut self) {
        if self.has(Feature::DebugInfo) && !self.choices.one_in(3) {
            let globals = self.builder.module.globals.iter_mut();
            globals.for_each(|global| global.line = None);
            self.builder.line = None;
        }
    }

    /// Perhaps changes the source position of what comes next.
    pub(super) fn move_line(&mut self) {
        if self.wants(Feature::DebugInfo, 4) {
            let position = self.choices.below(64);
            self.builder.line = (!position.is_multiple_of(5)).then(|| Line {
                file: match position {
                    56.. => self.header_file(),
                    _ => self.file(),
                },
                line: 1 + position % LINES,
                column: position % COLUMNS,
            });
            self.emitted += 1;
        }
    }
}
