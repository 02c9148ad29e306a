//! Names of entry points, and `OpName` for anything else.

use spvtrip_codec::spec::Op;
use spvtrip_codec::{Declaration, Id, Target, Text, Type};

use crate::Feature;
use crate::generator::Generator;

/// Of every length around a word's end, and with characters that other languages reserve.
const ODD_NAMES: &[&str] = &[
    "", "x", "abc", "four", "mainmain", "größe", "名前", "🦀", "a b", "1st", "a.b", "f(u1;",
    "\"q\\", "%0", "gl_Thing", "float", "_", "a\nb",
];

impl Generator<'_> {
    /// Some tools take an entry point's name from its function, so by default the two agree.
    pub(in crate::generator) fn entry_point_name(&mut self, function: Id, index: u32) -> Text {
        let stem = match self.has(Feature::OddNames) && self.choices.one_in(4) {
            true => self.choices.pick(&ODD_NAMES[1..]),
            false => "main",
        };
        let name = if index == 0 && stem == "main" {
            Text::from(stem)
        } else {
            Text::new(format!("{stem}{index}"))
        };
        if !(self.has(Feature::OddNames) && self.choices.one_in(4)) {
            self.builder.name(function, name.clone());
        }
        name
    }

    pub(in crate::generator) fn name_things(&mut self) {
        if !self.has(Feature::Names) {
            return;
        }
        // Each with the start of its name, and how seldom it gets one.
        let mut targets: Vec<(Target, u8, u32)> = Vec::with_capacity(64);
        let module = &self.builder.module;
        for global in &module.globals {
            match &global.declaration {
                Declaration::Type {
                    id,
                    ty: Type::Struct { members },
                } => {
                    targets.push(((*id).into(), b'S', 1));
                    targets.extend(
                        (0..members.len() as u32)
                            .map(|index| (Target::member(*id, index), b'm', 2)),
                    );
                }
                Declaration::Variable { id, .. } => targets.push(((*id).into(), b'g', 1)),
                Declaration::Constant { id, .. } => targets.push(((*id).into(), b'c', 16)),
                _ => {}
            }
        }
        for function in &module.functions {
            if module
                .entry_points
                .iter()
                .all(|entry| entry.function != function.id)
            {
                targets.push((function.id.into(), b'f', 1));
            }
            targets.extend(
                function
                    .params
                    .iter()
                    .map(|param| (param.id.into(), b'p', 2)),
            );
            for block in function.blocks.iter().take(8) {
                targets.push((block.label.into(), b'b', 8));
                let first = block.body.iter().find(|instruction| {
                    instruction.op != Op::FunctionCall && instruction.op != Op::ExtInst
                });
                targets.extend(
                    first
                        .and_then(|instruction| instruction.id)
                        .map(|id| (id.into(), b'v', 2)),
                );
            }
        }

        let (are_equal, are_odd) = (self.has(Feature::EqualNames), self.has(Feature::OddNames));
        let mut names = Vec::with_capacity(targets.len());
        for (serial, (target, letter, odds)) in targets.into_iter().enumerate() {
            if !self.choices.one_in(odds) {
                continue;
            }
            let name = match self.choices.below(8) {
                7 if are_equal && self.choices.one_in(4) => Text::from("main"),
                0..=5 if are_equal => Text::new([letter]),
                // Without equal names, each odd name is given at most once.
                _ if are_odd && (are_equal || serial < ODD_NAMES.len()) => {
                    Text::from(ODD_NAMES[(serial + self.emitted as usize) % ODD_NAMES.len()])
                }
                _ => Text::new(format!("{}{serial}", char::from(letter))),
            };
            names.push((target, name));
        }
        self.builder
            .module
            .names
            .edit(|known| known.append(&mut names));
    }
}
