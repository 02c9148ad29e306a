//! Tells which features any module uses, whether it was generated, reduced or written by hand.

mod declarations;
mod extensions;
mod flow;
mod layouts;

use rustc_hash::FxHashSet;
use spvtrip_codec::spec::{Capability, ImageOperands as I, Kind, MemoryAccess, Op, StorageClass};
use spvtrip_codec::{Constant, Declaration, Id, IdMap, Instruction, Module, Operand, Type};

use crate::generator::families;
use crate::{Feature as F, Features, Term};

impl Features {
    /// The features that `module` uses, apart from `spelling` and the idioms, which it does not give away. The
    /// module need not be valid. What no feature describes, such as a vendor's instruction, adds none.
    pub fn of(module: &Module) -> Self {
        let mut survey = Survey::new(module);
        survey.settings();
        survey.extensions();
        survey.globals();
        survey.layouts();
        survey.decorations();
        survey.names();
        let mut earlier = FxHashSet::default();
        for function in &module.functions {
            survey.function(function);
            for param in &function.params {
                survey.note(F::OpaqueParameters, survey.is_opaque_parameter(param.ty));
            }
            for instruction in function.blocks.iter().flat_map(|block| &block.body) {
                survey.instruction(instruction);
                let is_forward = instruction.op == Op::FunctionCall
                    && instruction
                        .id_at(0)
                        .is_some_and(|callee| !earlier.contains(&callee));
                survey.note(F::ForwardCalls, is_forward);
            }
            earlier.insert(function.id);
        }
        survey.found
    }
}

struct Survey<'a> {
    module: &'a Module,
    is_kernel: bool,
    globals: IdMap<&'a Declaration>,
    /// The type of each value.
    types: IdMap<Id>,
    found: Features,
}

impl<'a> Survey<'a> {
    fn new(module: &'a Module) -> Self {
        let (mut globals, mut types) = (
            IdMap::new(module.size_hint()),
            IdMap::new(module.size_hint()),
        );
        for global in &module.globals {
            global
                .declaration
                .id()
                .map(|id| globals.insert(id, &global.declaration));
        }
        module.for_each_instruction(|instruction| {
            instruction
                .id
                .zip(instruction.ty)
                .map(|(id, ty)| types.insert(id, ty));
        });
        let is_kernel = module.capabilities.contains(&Capability::Kernel);
        Self {
            module,
            is_kernel,
            globals,
            types,
            found: Features::NONE,
        }
    }

    fn note(&mut self, feature: F, is_used: bool) {
        if is_used {
            self.found |= feature;
        }
    }

    fn add(&mut self, feature: Option<F>) {
        self.found |= feature.into_iter().collect::<Features>();
    }

    fn ty(&self, id: Id) -> Option<&'a Type> {
        match self.globals.get(id)? {
            Declaration::Type { ty, .. } => Some(ty),
            _ => None,
        }
    }

    fn type_of(&self, value: Id) -> Option<&'a Type> {
        self.ty(*self.types.get(value)?)
    }

    /// The component of a vector type, and any other type itself.
    fn scalar(&self, ty: Option<&'a Type>) -> Option<&'a Type> {
        match ty? {
            Type::Vector { component, .. } => self.ty(*component),
            other => Some(other),
        }
    }

    fn is_constant(&self, value: Id) -> bool {
        matches!(self.globals.get(value), Some(Declaration::Constant { value, .. }) if *value != Constant::Undef)
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let set = instruction
            .id_at(0)
            .filter(|_| instruction.op.is_extended());
        let import = set.and_then(|set| self.module.imports.iter().find(|import| import.id == set));
        let key = match import
            .and_then(|import| import.set())
            .zip(instruction.operands.get(1))
        {
            Some((set, number)) => Term::Extended(set, number.word()),
            None => Term::Core(instruction.op),
        };
        let result = instruction.ty.and_then(|ty| self.ty(ty));
        let first = instruction.id_at(0).and_then(|value| self.type_of(value));
        let is_pointer = |ty: Option<&Type>| matches!(ty, Some(Type::Pointer { .. }));
        let pointers = if self.is_kernel {
            F::PointerCasts
        } else {
            F::VariablePointers
        };
        let feature = match instruction.op {
            Op::FunctionCall => Some(F::Calls),
            Op::Variable => (instruction.operands.len() > 1).then_some(F::Initializers),
            Op::InBoundsAccessChain if !self.is_kernel => Some(F::InBounds),
            Op::Select if is_pointer(result) => Some(pointers),
            Op::PtrEqual | Op::PtrNotEqual => Some(pointers),
            Op::ConvertUToPtr if self.is_plain_address(result) => Some(F::PlainAddresses),
            Op::ConvertUToPtr | Op::ConvertPtrToU if !self.is_kernel => Some(F::BufferAddresses),
            Op::Bitcast if is_pointer(result) => Some(F::PointerCasts),
            // Between 32-bit scalars it is how the base reaches signed integers and floats.
            Op::Bitcast => (!is_word(result) || !is_word(first)).then_some(F::Bitcasts),
            Op::GroupWaitEvents => Some(F::Groups),
            Op::LifetimeStop => Some(F::KernelAttributes),
            Op::ImageRead | Op::ImageWrite => Some(F::StorageImages),
            Op::ImageSampleExplicitLod => Some(F::Images),
            _ => families::owner(key),
        };
        self.add(self.of_borrowed(instruction).or(feature));
        self.note(F::DebugInfo, instruction.line.is_some());

        let mut ids = instruction
            .operands
            .iter()
            .filter_map(|operand| operand.id());
        match instruction.op {
            Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain => {
                self.note(
                    F::DynamicIndices,
                    ids.skip(1).any(|index| !self.is_constant(index)),
                );
            }
            Op::VectorShuffle => self.note(
                F::Undef,
                instruction.operands.contains(&Operand::Literal(u32::MAX)),
            ),
            Op::IAdd
            | Op::ISub
            | Op::IMul
            | Op::BitwiseAnd
            | Op::BitwiseOr
            | Op::BitwiseXor
            | Op::IEqual
            | Op::INotEqual => {
                let like = self.scalar(if matches!(instruction.op, Op::IEqual | Op::INotEqual) {
                    first
                } else {
                    result
                });
                self.note(
                    F::MixedSigns,
                    ids.any(|operand| self.scalar(self.type_of(operand)) != like),
                );
            }
            _ => {}
        }
        let is_physical = matches!(
            first,
            Some(Type::Pointer {
                storage: StorageClass::PhysicalStorageBuffer,
                ..
            })
        );
        for operand in &instruction.operands {
            match *operand {
                Operand::Enum(Kind::MemoryAccess, bits) => {
                    let required = if is_physical {
                        MemoryAccess::Aligned
                    } else {
                        MemoryAccess::None
                    };
                    let plain =
                        MemoryAccess::Volatile | MemoryAccess::Aligned | MemoryAccess::Nontemporal;
                    self.note(
                        F::MemoryOperands,
                        bits & plain.0 & !required.0 != 0 && instruction.op != Op::CopyMemory,
                    );
                }
                Operand::Enum(Kind::ImageOperands, bits) => {
                    let optional = I::Bias
                        | I::ConstOffset
                        | I::Offset
                        | I::ConstOffsets
                        | I::MinLod
                        | I::SignExtend
                        | I::ZeroExtend
                        | I::Nontemporal;
                    self.note(F::ImageOperands, bits & optional.0 != 0);
                }
                _ => {}
            }
        }
    }
}

fn is_word(ty: Option<&Type>) -> bool {
    matches!(
        ty,
        Some(Type::Int { width: 32, .. } | Type::Float { width: 32, .. })
    )
}
