//! Compares the variables that have neither a binding nor a slot among the inputs and outputs: a
//! task's payload, and the colour attachments in tile memory.

use spvtrip_codec::spec::{Decoration, StorageClass};
use spvtrip_codec::{Id, Type};

use super::Side;
use super::layout::{MAX_STEPS, length};
use crate::compare::index::{Index, Variable};
use crate::compare::report::{Report, Topic};

impl Side<'_, '_> {
    fn used_in(&self, storage: StorageClass) -> impl Iterator<Item = Variable> {
        let variables = self.index.variables.iter().copied();
        variables.filter(move |it| it.storage == storage && self.usage.uses(it.id))
    }

    fn attachments(&self) -> Vec<u32> {
        let variables = self.used_in(StorageClass::TileImageEXT);
        let locations = variables.filter_map(|it| self.index.word(it.id, Decoration::Location));
        locations.collect()
    }
}

/// The scalars and vectors of `ty` in order, each with the lengths of the arrays around it. Two
/// stages agree on a payload's memory if they agree on this.
fn contents(index: &Index<'_>, ty: Id) -> String {
    let (mut stack, mut parts) = (vec![(ty, String::new())], Vec::new());
    let mut steps = 0;
    while let Some((ty, arrays)) = stack.pop()
        && steps < MAX_STEPS
    {
        steps += 1 + arrays.len();
        match index.ty(ty) {
            Some(Type::Struct { members }) => {
                steps += members.len() * arrays.len();
                stack.extend(members.iter().rev().map(|&it| (it, arrays.clone())));
            }
            Some(&Type::Array { element, .. }) => {
                stack.push((element, format!("{arrays}[{}]", length(index, ty))));
            }
            Some(&Type::Matrix { column, count }) => {
                stack.push((column, format!("{arrays}[{count}]")))
            }
            _ => parts.push(index.type_phrase(ty) + &arrays),
        }
    }
    format!("({})", parts.join(", "))
}

pub(super) fn compare(old: &Side<'_, '_>, new: &Side<'_, '_>, report: &mut Report) {
    let payload = |side: &Side<'_, '_>| {
        let variable = side.used_in(StorageClass::TaskPayloadWorkgroupEXT).next()?;
        Some(contents(side.index, variable.ty))
    };
    if let (Some(before), Some(after)) = (payload(old), payload(new)) {
        report.compare(
            &Topic::new("payload", "the task payload"),
            "layout",
            before,
            after,
        );
    }
    let known = old.attachments();
    for location in new
        .attachments()
        .into_iter()
        .filter(|it| !known.contains(it))
    {
        report.extra(&Topic::new(
            "input",
            format!("the colour attachment at location {location}"),
        ));
    }
}
