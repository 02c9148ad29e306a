//! The extended instructions of GLSL.std.450 and OpenCL.std.

use spvtrip_codec::spec::{ExtSet, GlslOp, OpenClOp};
use spvtrip_codec::{Id, InstructionRef};

use super::integer::{self, high, saturate};
use super::transfer::through_nothing;
use super::{Lane, float, ids, math, worst};
use crate::Stop;
use crate::machine::Machine;
use crate::value::{Cells, Trust};

enum Rule {
    Integer(integer::Rule),
    /// Where the rule gives nothing, the result is the implementation's choice, and not undefined.
    Partial(integer::Rule),
    Float(float::Formula),
}

use Rule::{Float, Integer, Partial};

/// What both sets have, by GLSL's name, and then what only GLSL has.
fn glsl(op: GlslOp) -> Option<Rule> {
    Some(match op {
        GlslOp::SAbs => Integer(|x| Some(x.s(0).abs())),
        GlslOp::UMin => Integer(|x| Some(x.u(0).min(x.u(1)))),
        GlslOp::SMin => Integer(|x| Some(x.s(0).min(x.s(1)))),
        GlslOp::UMax => Integer(|x| Some(x.u(0).max(x.u(1)))),
        GlslOp::SMax => Integer(|x| Some(x.s(0).max(x.s(1)))),
        GlslOp::UClamp => Integer(|x| (x.u(1) <= x.u(2)).then(|| x.u(0).clamp(x.u(1), x.u(2)))),
        GlslOp::SClamp => Integer(|x| (x.s(1) <= x.s(2)).then(|| x.s(0).clamp(x.s(1), x.s(2)))),

        GlslOp::SSign => Integer(|x| Some(x.s(0).signum())),
        GlslOp::FindILsb => Integer(|x| Some(top_bit(x.u(0) & -x.u(0)))),
        GlslOp::FindUMsb => Integer(|x| Some(top_bit(x.u(0)))),
        GlslOp::FindSMsb => Integer(|x| Some(top_bit(x.s(0).max(!x.s(0))))),
        _ => Float(math::glsl(op)?),
    })
}

fn opencl(op: OpenClOp) -> Option<Rule> {
    Some(match op {
        OpenClOp::s_abs => glsl(GlslOp::SAbs)?,
        OpenClOp::u_min => glsl(GlslOp::UMin)?,
        OpenClOp::s_min => glsl(GlslOp::SMin)?,
        OpenClOp::u_max => glsl(GlslOp::UMax)?,
        OpenClOp::s_max => glsl(GlslOp::SMax)?,
        OpenClOp::u_clamp => glsl(GlslOp::UClamp)?,
        OpenClOp::s_clamp => glsl(GlslOp::SClamp)?,

        OpenClOp::u_abs => Integer(|x| Some(x.u(0))),
        OpenClOp::u_abs_diff => Integer(|x| Some((x.u(0) - x.u(1)).abs())),
        OpenClOp::s_abs_diff => Integer(|x| Some((x.s(0) - x.s(1)).abs())),
        OpenClOp::u_add_sat => Integer(|x| Some(saturate(x.u(0) + x.u(1), x.width(), false))),
        OpenClOp::s_add_sat => Integer(|x| Some(saturate(x.s(0) + x.s(1), x.width(), true))),
        OpenClOp::u_sub_sat => Integer(|x| Some(saturate(x.u(0) - x.u(1), x.width(), false))),
        OpenClOp::s_sub_sat => Integer(|x| Some(saturate(x.s(0) - x.s(1), x.width(), true))),
        OpenClOp::u_mad_sat => Integer(|x| {
            Some(saturate(
                x.u(0).saturating_mul(x.u(1)).saturating_add(x.u(2)),
                x.width(),
                false,
            ))
        }),
        OpenClOp::s_mad_sat => {
            Integer(|x| Some(saturate(x.s(0) * x.s(1) + x.s(2), x.width(), true)))
        }
        OpenClOp::u_hadd => Integer(|x| Some((x.u(0) + x.u(1)) >> 1)),
        OpenClOp::s_hadd => Integer(|x| Some((x.s(0) + x.s(1)) >> 1)),
        OpenClOp::u_rhadd => Integer(|x| Some((x.u(0) + x.u(1) + 1) >> 1)),
        OpenClOp::s_rhadd => Integer(|x| Some((x.s(0) + x.s(1) + 1) >> 1)),
        // The third operand of a lane is 0 where the instruction has none.
        OpenClOp::u_mul_hi | OpenClOp::u_mad_hi => {
            Integer(|x| Some(high(x.u(0), x.u(1), x.width()) + x.u(2)))
        }
        OpenClOp::s_mul_hi | OpenClOp::s_mad_hi => {
            Integer(|x| Some(high(x.s(0), x.s(1), x.width()) + x.s(2)))
        }
        OpenClOp::u_mul24 | OpenClOp::u_mad24 => {
            Partial(|x| Some(narrow(x.u(0), false)? * narrow(x.u(1), false)? + x.u(2)))
        }
        OpenClOp::s_mul24 | OpenClOp::s_mad24 => {
            Partial(|x| Some(narrow(x.s(0), true)? * narrow(x.s(1), true)? + x.s(2)))
        }
        OpenClOp::u_upsample | OpenClOp::s_upsample => {
            Integer(|x| Some(x.u(0) << x.width() | x.u(1)))
        }
        OpenClOp::popcount => Integer(|x| Some(x.u(0).count_ones().into())),
        OpenClOp::clz => Integer(|x| Some(i128::from(x.width()) - 1 - top_bit(x.u(0)))),
        OpenClOp::ctz => Integer(|x| Some(x.u(0).trailing_zeros().min(x.width()).into())),
        OpenClOp::rotate => Integer(rotate),
        OpenClOp::bitselect => Integer(|x| Some(x.u(0) & !x.u(2) | x.u(1) & x.u(2))),
        _ => Float(math::opencl(op)?),
    })
}

/// The position of the highest bit that is set, or -1.
fn top_bit(number: i128) -> i128 {
    number.checked_ilog2().map_or(-1, i128::from)
}

fn narrow(number: i128, signed: bool) -> Option<i128> {
    (saturate(number, 24, signed) == number).then_some(number)
}

fn rotate(x: &Lane) -> Option<i128> {
    let amount = x.u(1) as u32 % x.width();
    Some(x.u(0) << amount | x.u(0) >> (x.width() - amount))
}

impl Machine<'_> {
    pub(super) fn extended(
        &mut self,
        instruction: InstructionRef<'_>,
    ) -> Result<Option<Cells>, Stop> {
        let (Some(ty), [set, number, ..]) = (instruction.ty, instruction.operands) else {
            return Err(Stop::malformed());
        };
        let import = self
            .module
            .imports
            .iter()
            .find(|import| set.id() == Some(import.id));
        let (import, number) = (import.ok_or_else(Stop::malformed)?, number.word());
        let rule = match import.set() {
            set if import.is_non_semantic() || set.is_some_and(ExtSet::is_debug_info) => {
                return Ok(None);
            }
            Some(ExtSet::Glsl) => match GlslOp(number) {
                op if let Some(cells) = self.vector_function(instruction, op, ty)? => {
                    return Ok(Some(cells));
                }
                GlslOp::InterpolateAtCentroid
                | GlslOp::InterpolateAtSample
                | GlslOp::InterpolateAtOffset => {
                    return self.blank(ty, Trust::Inexact).map(Some);
                }
                op => glsl(op),
            },
            Some(ExtSet::OpenCl) => match OpenClOp(number) {
                OpenClOp::prefetch => return Ok(None),
                OpenClOp::vloadn | OpenClOp::vstoren => {
                    return self.transfer_vector(instruction, ty);
                }
                OpenClOp::select => return self.select_by_sign(instruction, ty).map(Some),
                op if let Some(twin) = math::vector_twin(op)
                    && let Some(cells) = self.vector_function(instruction, twin, ty)? =>
                {
                    return Ok(Some(cells));
                }
                op => opencl(op),
            },
            _ => {
                return Err(Stop::Unsupported(format!(
                    "the instruction set {}",
                    import.name
                )));
            }
        };
        let operands = || ids(instruction).skip(1);
        Ok(Some(match rule {
            Some(Integer(rule)) => self
                .lanes(ty, operands())?
                .iter()
                .map(|lane| integer::apply(rule, lane))
                .collect(),
            Some(Partial(rule)) => {
                let apply = |lane: &Lane| match worst(&lane.operands) {
                    Trust::Known if rule(lane).is_none() => lane.result.blank(Trust::Inexact),
                    _ => integer::apply(rule, lane),
                };
                self.lanes(ty, operands())?.iter().map(apply).collect()
            }
            Some(Float(rule)) => self
                .lanes(ty, operands())?
                .iter()
                .map(|lane| float::apply(rule, lane))
                .collect(),
            // What is left has no stated precision, or is rare. Without a pointer it has no
            // effect, so the run can go on without knowing its result.
            None => {
                let mut trust = Trust::Inexact;
                for id in operands() {
                    let cells = &self.value(id)?.cells;
                    if cells.iter().any(|cell| cell.scalar.class.is_pointer()) {
                        let name = import
                            .set()
                            .and_then(|set| set.instruction(number))
                            .map_or("", |info| info.name);
                        return Err(Stop::Unsupported(format!("{} {name}", import.name)));
                    }
                    trust = trust.max(worst(cells));
                }
                self.blank(ty, trust)?
            }
        }))
    }

    /// OpenCL's `select`, which tests the top bit in a vector and all bits in a scalar.
    fn select_by_sign(&self, instruction: InstructionRef<'_>, ty: Id) -> Result<Cells, Stop> {
        let lanes = self.lanes(ty, ids(instruction).skip(1))?;
        let choose = |lane: &Lane| match lane.operands[2].trust {
            // In LLVM this is a call, whose result may depend on both arms.
            _ if self.inputs.poison && worst(&lane.operands) == Trust::Undefined => {
                lane.result.blank(Trust::Undefined)
            }
            Trust::Known => {
                lane.operands[usize::from(if lanes.len() > 1 {
                    lane.s(2) < 0
                } else {
                    lane.s(2) != 0
                })]
            }
            trust => lane.result.blank(trust),
        };
        Ok(lanes.iter().map(choose).collect())
    }

    /// `vloadn` and `vstoren`, which move a vector whose components lie without padding.
    fn transfer_vector(
        &mut self,
        instruction: InstructionRef<'_>,
        ty: Id,
    ) -> Result<Option<Cells>, Stop> {
        let is_store = instruction.operands[1].word() == OpenClOp::vstoren.0;
        let data = if is_store {
            self.operand(instruction, 2)?.cells.clone()
        } else {
            self.blank(ty, Trust::Undefined)?
        };
        let first = 2 + usize::from(is_store);
        let offset = self
            .operand(instruction, first)?
            .scalar()?
            .decides("an address")?
            .bits;
        let (component, start) = self.access(instruction, first + 1)?;
        let size = self.types.get(component)?.size;
        let mut loaded = Cells::new();
        for (index, cell) in (0..).zip(&data) {
            let place = start.map(|start| {
                start
                    .advanced(offset, size * data.len() as u64)
                    .advanced(index, size)
            });
            match is_store {
                true => self.store(component, place.ok_or_else(through_nothing)?, &[*cell])?,
                false => loaded.extend(self.load(component, place)?),
            }
        }
        Ok((!is_store).then_some(loaded))
    }
}
