//! Float expressions in which every operation, library calls too, must be computed as it is written.

use super::constants::folding;
use super::{Idiom, idiom};
use crate::Feature as F;
use crate::generator::Generator;

pub(super) const IDIOMS: &[Idiom] = &[idiom(expression), idiom(|g| folding(g, expression))];

fn expression(g: &mut Generator<'_>) {
    let start = g.body.scope;
    g.body.is_precise = true;
    for _ in 0..g.choices.between(1, 3) {
        let feature = g.choices.pick(&[
            F::MathLibrary,
            F::Floats,
            F::MathLibrary,
            F::VectorLibrary,
            F::VectorProducts,
            F::Matrices,
        ]);
        g.instruction_of(if g.has(feature) {
            feature
        } else {
            F::MathLibrary
        });
    }
    g.body.is_precise = false;
    g.record(start);
}
