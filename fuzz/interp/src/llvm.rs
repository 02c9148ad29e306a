//! Promises about memory that LLVM's optimizer relies on, once `llvm-spirv` has made them attributes
//! and intrinsics. They are checked only with [`Inputs::poison`](crate::Inputs::poison).

use std::ops::Range;

use rustc_hash::FxHashSet;
use spvtrip_codec::spec::{Decoration, FunctionControl, FunctionParameterAttribute};
use spvtrip_codec::{Function, Id, Operand, Param};

use crate::Stop;
use crate::machine::Machine;
use crate::memory::DEVICE;
use crate::types::{Kind, Pointee};
use crate::value::Trust;

#[derive(Default)]
pub(crate) struct Promises {
    /// The objects of the module's own variables, which every function can reach.
    pub(crate) globals: Range<usize>,
    /// The objects whose lifetime has been stopped.
    dead: FxHashSet<usize>,
}

/// The first objects that the running function may read and write. Objects are numbered as they
/// are made, so those of its callers come before its own.
#[derive(Clone, Copy, Default)]
pub(crate) struct Purity {
    first_readable: usize,
    first_writable: usize,
}

impl Machine<'_> {
    /// Holds a function to its control and its parameters' attributes, once these have their values.
    pub(crate) fn promise_call(&mut self, callee: &Function) -> Result<(), Stop> {
        if !self.inputs.poison {
            return Ok(());
        }
        let (purity, own) = (&mut self.own.purity, self.memory.object_count());
        if callee.control.contains(FunctionControl::Const) {
            (purity.first_readable, purity.first_writable) = (own, own);
        } else if callee.control.contains(FunctionControl::Pure) {
            purity.first_writable = own;
        }
        for param in &callee.params {
            if let Some(place) = self.place_of(param) {
                let place = self.promise_parameter(callee, param.id, place)?;
                let cells = self.pointer(param.ty, place)?;
                self.define(param.id, param.ty, cells)?;
            }
        }
        Ok(())
    }

    fn place_of(&self, param: &Param) -> Option<Pointee> {
        let Kind::Pointer { .. } = self.types.get(param.ty).ok()?.kind else {
            return None;
        };
        let pointer = self.value(param.id).ok()?.scalar().ok()?;
        self.memory.place(pointer).ok()?
    }

    /// The place that a parameter points to, with no more rights than its decorations leave it.
    fn promise_parameter(
        &mut self,
        callee: &Function,
        id: Id,
        mut place: Pointee,
    ) -> Result<Pointee, Stop> {
        use FunctionParameterAttribute as Attribute;
        for annotation in self.module.decorations.of(id) {
            let number = match annotation.operands.first() {
                Some(&Operand::Id(constant)) => self.value(constant)?.scalar()?.bits as u32,
                literal => literal.map_or(0, |literal| literal.word()),
            };
            match (annotation.decoration, Attribute(number)) {
                (Decoration::Alignment | Decoration::AlignmentId, _)
                    if !place.offset.is_multiple_of(number.max(1).into()) =>
                {
                    self.lapse(format_args!("the parameter {id} is not aligned"));
                }
                (Decoration::FuncParamAttr, Attribute::NoAlias) | (Decoration::Restrict, _) => {
                    self.spend(callee.params.len() as u64)?;
                    let others = callee.params.iter().filter(|other| other.id != id);
                    let is_shared = others
                        .filter_map(|other| self.place_of(other))
                        .any(|other| other.object == place.object);
                    if is_shared || self.promises.globals.contains(&place.object) {
                        self.lapse(format_args!("{id} may alias, and is decorated not to"));
                    }
                }
                (Decoration::FuncParamAttr, Attribute::NoWrite) => place.is_writable = false,
                (Decoration::FuncParamAttr, Attribute::NoReadWrite) => place.is_in_bounds = false,
                (Decoration::FuncParamAttr, Attribute::ByVal) => {
                    return Err(Stop::unsupported("a parameter that is passed by value"));
                }
                _ => {}
            }
        }
        Ok(place)
    }

    /// Notes an access that the running function, or the object's lifetime, rules out.
    pub(crate) fn promise_access(&mut self, place: Pointee, is_write: bool) {
        let (purity, dead) = (self.own.purity, &self.promises.dead);
        let first = match is_write {
            true => purity.first_writable,
            false => purity.first_readable,
        };
        if place.object < first {
            self.lapse("a Pure or Const function accesses memory that it promises not to");
        } else if dead.contains(&place.object) {
            self.lapse("a variable is accessed after its lifetime");
        }
    }

    /// Starts a lifetime. In LLVM, a variable that has such a start is dead until then.
    pub(crate) fn start_lifetime(&mut self, place: Pointee, size: u64) {
        if !self.inputs.poison || self.promises.dead.remove(&place.object) {
            return;
        }
        let bytes = self.memory.read(place, size).unwrap_or_default();
        if bytes.iter().any(|byte| byte.trust != Trust::Undefined) {
            self.lapse("a variable is written before its lifetime");
        }
    }

    pub(crate) fn stop_lifetime(&mut self, place: Pointee) {
        if self.inputs.poison {
            self.promises.dead.insert(place.object);
        }
    }

    /// A copy becomes `llvm.memcpy`, whose two ranges must be the same or apart.
    pub(crate) fn promise_copy(&mut self, target: Pointee, source: Pointee, size: u64) {
        let distance = target.offset.abs_diff(source.offset);
        if self.inputs.poison && target.object == source.object && (1..size).contains(&distance) {
            self.lapse("a copy overlaps its source");
        }
    }

    /// Whether a step of an `InBounds` chain, by `index` to `place`, leaves the object. One past its
    /// end is still inside. An index larger than the object could only get there by wrapping.
    pub(crate) fn is_poison_step(&self, index: u64, place: Pointee) -> bool {
        let size = self.memory.object(place.object).len() as u64;
        self.inputs.poison
            && place.object != DEVICE
            && place.offset.max((index as i64).unsigned_abs()) > size
    }
}
