//! The debug type of each of the module's types, and the source types that a variable may have
//! in its place.

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{
    Decoration, FPEncoding, Op, OpenClDebugInfoBaseTypeAttributeEncoding as Encoding,
    OpenClDebugInfoFlags as Flags, OpenClDebugInfoTypeQualifier as Qualifier,
    ShaderDebugInfoOp as D, StorageClass,
};
use spvtrip_codec::{Constant, Declaration, Id, IdMap, Operands, Target, Type};

use super::Describer;
use super::style::Compiler;
use super::writer::Shared;
use crate::generator::Generator;

pub(super) struct Types {
    /// The debug type of each type that has one so far.
    pub(super) described: IdMap<Id>,
    /// The structs whose members are being described, with the ids that they will have.
    pub(super) open: Vec<(Id, Id)>,
    /// The debug types that can derive from each other.
    pub(super) classes: FxHashSet<Id>,
    /// The size of each struct in bits.
    pub(super) sizes: FxHashMap<Id, u32>,
    /// The offsets of members and the strides of arrays, in bits.
    pub(super) layout: FxHashMap<Target, u32>,
}

impl Types {
    pub(super) fn new(g: &Generator<'_>) -> Self {
        let layout = g.decorations.iter().filter_map(|(target, annotation)| {
            let bytes = annotation.operands.first()?.word();
            matches!(
                annotation.decoration,
                Decoration::Offset | Decoration::ArrayStride
            )
            .then(|| (*target, bytes.saturating_mul(8)))
        });
        Self {
            described: IdMap::new(g.builder.module.size_hint()),
            open: Vec::new(),
            classes: FxHashSet::default(),
            sizes: FxHashMap::default(),
            layout: layout.collect(),
        }
    }
}

/// The module's own declarations.
impl Describer<'_, '_> {
    fn declaration(&self, id: Id) -> Option<&Declaration> {
        Some(&self.g.builder.module.globals[*self.positions.get(id)?].declaration)
    }

    pub(super) fn declared_type(&self, id: Id) -> Option<&Type> {
        match self.declaration(id)? {
            Declaration::Type { ty, .. } => Some(ty),
            _ => None,
        }
    }

    pub(super) fn pointee(&self, pointer: Id) -> Option<Id> {
        match self.declared_type(pointer)? {
            Type::Pointer { pointee, .. } => Some(*pointee),
            _ => None,
        }
    }

    /// Whether a value of type `id` has a number of fewer than 32 bits in it.
    pub(super) fn is_narrow(&self, id: Id) -> bool {
        match self.declared_type(id) {
            Some(Type::Int { width, .. } | Type::Float { width, .. }) => *width < 32,
            Some(
                Type::Vector {
                    component: part, ..
                }
                | Type::Matrix { column: part, .. }
                | Type::Array { element: part, .. },
            ) => self.is_narrow(*part),
            Some(Type::Struct { members }) => members.iter().any(|&member| self.is_narrow(member)),
            _ => false,
        }
    }

    /// An array's length unless it is specialized, and 1 if even that is computed.
    pub(super) fn length(&self, id: Id) -> u32 {
        match self.declaration(id) {
            Some(Declaration::Constant {
                value: Constant::Number(number) | Constant::SpecNumber(number),
                ..
            }) => number.words()[0].max(1),
            _ => 1,
        }
    }
}

impl Describer<'_, '_> {
    /// The debug type of `id`. A type that the set has no instruction for is an opaque one.
    pub(super) fn ty(&mut self, id: Id) -> Id {
        if let Some(&known) = self.types.described.get(id) {
            return known;
        }
        let bits = self.bits(id);
        let described = match self.declared_type(id).cloned() {
            Some(Type::Struct { members }) => return self.structure(id, &members),
            Some(Type::Bool) => self.basic("bool", bits, Encoding::Boolean),
            Some(Type::Int { width, signed }) => self.integer(width, signed),
            Some(Type::Float { width, encoding }) => self.float(width, encoding),
            // spirv-val allows no longer debug vector.
            Some(Type::Vector {
                component,
                count: count @ ..=4,
            }) => {
                let component = self.ty(component);
                self.declare(D::DebugTypeVector, &operands![component, count])
            }
            Some(Type::Matrix { column, count })
                if self.style.is_shader_set() && self.adds(D::DebugTypeMatrix, 1) =>
            {
                let (column, by_columns) = (self.ty(column), self.truth());
                self.declare(D::DebugTypeMatrix, &operands![column, count, by_columns])
            }
            Some(
                Type::Vector {
                    component: part,
                    count,
                }
                | Type::Matrix {
                    column: part,
                    count,
                },
            ) => {
                let part = self.ty(part);
                self.declare(D::DebugTypeArray, &operands![part, count])
            }
            Some(Type::Array { element, length }) => self.array(element, length),
            Some(Type::RuntimeArray { element }) => {
                let (element, length) = (self.ty(element), self.unknown_length());
                self.declare(D::DebugTypeArray, &operands![element, length])
            }
            Some(Type::Pointer { storage, pointee }) => {
                let pointee = self.ty(pointee);
                self.pointer(pointee, storage)
            }
            Some(Type::UntypedPointer { storage }) => self.void_pointer(storage),
            Some(Type::Function { result, params }) => self.signature(result, &params),
            Some(Type::Image(image)) => self.resource("image", image.sampled_type),
            Some(Type::Other {
                op: Op::TypeCooperativeMatrixKHR,
                operands,
            }) if self.style.is_version_101 => self.cooperative_matrix(operands),
            Some(Type::Other { op, .. }) => self.opaque(op.info().map_or("handle", |it| it.name)),
            Some(Type::Sampler) => self.opaque("sampler"),
            Some(Type::SampledImage { .. }) => self.opaque("texture"),
            Some(Type::Void) | None => self.unspecified(),
        };
        self.types.described.insert(id, described);
        described
    }

    fn basic(&mut self, name: &'static str, bits: u32, encoding: Encoding) -> Id {
        self.once(Shared::Type(name), |d| {
            let operands = d.basic_operands(name, bits, encoding);
            d.declare(D::DebugTypeBasic, &operands)
        })
    }

    fn basic_operands(&mut self, name: &'static str, bits: u32, encoding: Encoding) -> Operands {
        let mut operands = operands![self.word(name), bits, encoding];
        operands.extend(self.style.is_shader_set().then_some(Flags::None.into()));
        operands
    }

    pub(super) fn integer(&mut self, width: u32, signed: bool) -> Id {
        let (name, encoding) = match (width, signed) {
            (8, true) => ("char", Encoding::SignedChar),
            (8, false) => ("uchar", Encoding::UnsignedChar),
            (16, true) => ("short", Encoding::Signed),
            (16, false) => ("ushort", Encoding::Unsigned),
            (64, true) => ("long", Encoding::Signed),
            (64, false) => ("ulong", Encoding::Unsigned),
            (_, true) => ("int", Encoding::Signed),
            (_, false) => ("uint", Encoding::Unsigned),
        };
        self.basic(name, width, encoding)
    }

    fn float(&mut self, width: u32, encoding: Option<FPEncoding>) -> Id {
        let name = match (width, encoding) {
            (16, Some(_)) => "bfloat",
            (_, Some(_)) => "minifloat",
            (16, None) => "half",
            (64, None) => "double",
            (_, None) => "float",
        };
        let mut operands = self.basic_operands(name, width, Encoding::Float);
        operands.extend(
            encoding
                .filter(|_| self.style.is_version_101)
                .map(Into::into),
        );
        self.declare(D::DebugTypeBasic, &operands)
    }

    fn unspecified(&mut self) -> Id {
        self.basic("void", 0, Encoding::Unspecified)
    }

    /// An array of arrays may be one debug array with several dimensions.
    fn array(&mut self, mut element: Id, length: Id) -> Id {
        let mut lengths = operands![self.length(length)];
        while let Some(&Type::Array {
            element: inner,
            length,
        }) = self.declared_type(element)
            && self.style.compiler != Compiler::Glslang
        {
            lengths.push(self.length(length).into());
            element = inner;
        }
        lengths.insert(0, self.ty(element).into());
        self.declare(D::DebugTypeArray, &lengths)
    }

    /// Only the shaders' set takes 0 for a length. Both take a variable.
    fn unknown_length(&mut self) -> Id {
        if self.style.is_shader_set() && !self.g.choices.one_in(4) {
            return self.number(0);
        }
        self.once(Shared::Length, |d| {
            let (uint, none) = (d.integer(32, false), d.none());
            d.global_variable(uint, none, None)
        })
    }

    fn pointer(&mut self, pointee: Id, storage: StorageClass) -> Id {
        let flags = match self.style.has_classes && self.g.choices.one_in(4) {
            true => Flags::FlagLValueReference,
            false => Flags::None,
        };
        self.declare(D::DebugTypePointer, &operands![pointee, storage, flags])
    }

    /// A pointer to nothing in particular. `DebugInfoNone` is a legal pointee in every version, but
    /// SPIRV-Tools before 2026.4 refuses it in those that it knows.
    pub(super) fn void_pointer(&mut self, storage: StorageClass) -> Id {
        let pointee = match self.style.is_version_101 {
            true => self.none(),
            false if self.g.choices.one_in(2) => self.opaque("handle"),
            false => self.unspecified(),
        };
        self.declare(
            D::DebugTypePointer,
            &operands![pointee, storage, Flags::None],
        )
    }

    fn cooperative_matrix(&mut self, mut operands: Operands) -> Id {
        if let Some(component) = operands[0].id() {
            operands[0] = self.ty(component).into();
        }
        self.declare(D::DebugTypeCooperativeMatrixKHR, &operands)
    }

    fn signature(&mut self, result: Id, params: &[Id]) -> Id {
        let result = match result == self.void {
            true => result,
            false => self.ty(result),
        };
        let mut operands = operands![Flags::FlagIsPublic, result];
        for &param in params {
            operands.push(self.ty(self.by_reference(param).unwrap_or(param)).into());
        }
        self.declare(D::DebugTypeFunction, &operands)
    }

    /// The type of a function that takes and returns nothing.
    pub(super) fn plain_signature(&mut self) -> Id {
        self.once(Shared::Type("void()"), |d| d.signature(d.void, &[]))
    }

    /// What a parameter of type `ty` is in the source, if the pointer is only how it is passed.
    pub(super) fn by_reference(&self, ty: Id) -> Option<Id> {
        match *self.declared_type(ty)? {
            Type::Pointer { storage, pointee }
                if self.style.compiler != Compiler::Clang
                    && storage != StorageClass::PhysicalStorageBuffer =>
            {
                Some(pointee)
            }
            _ => None,
        }
    }

    /// The type with which the source declares a variable that holds a `ty`.
    pub(super) fn source_type(&mut self, ty: Id) -> Id {
        let plain = self.ty(ty);
        let (is_scalar, is_word) = match self.declared_type(ty) {
            Some(Type::Int { width, .. }) => (true, *width == 32),
            Some(Type::Bool | Type::Float { .. }) => (true, false),
            _ => (false, false),
        };
        match self.g.choices.below(16) {
            12 | 13 if self.adds(D::DebugTypeQualifier, 1) => {
                let qualifier = match self.pointee(ty) {
                    Some(_) => Qualifier::RestrictType,
                    _ if is_word && self.g.choices.one_in(4) => Qualifier::AtomicType,
                    _ => (self.g.choices).pick(&[Qualifier::ConstType, Qualifier::VolatileType]),
                };
                self.declare(D::DebugTypeQualifier, &operands![plain, qualifier])
            }
            // spirv-val allows a new name only for a basic type.
            14 if is_scalar && self.adds(D::DebugTypedef, 1) => {
                let (name, parent) = (self.fresh_name('T'), self.outer_scope());
                let operands = self.head(name, plain, parent);
                self.declare(D::DebugTypedef, &operands)
            }
            15 if is_word && self.adds(D::DebugTypeEnum, 1) => self.enumeration(plain),
            _ => plain,
        }
    }

    fn enumeration(&mut self, integer: Id) -> Id {
        let (underlying, flags) = match self.g.choices.one_in(2) {
            true => (self.none(), Flags::FlagIsPublic),
            false => (integer, Flags::FlagIsPublic | Flags::FlagIsEnumClass),
        };
        let (name, parent) = (self.fresh_name('E'), self.outer_scope());
        let mut operands = self.head(name, underlying, parent);
        operands.extend(operands![32, flags]);
        for value in 0..self.g.choices.below(3) {
            operands.extend(operands![value, self.numbered('e', value)]);
        }
        self.declare(D::DebugTypeEnum, &operands)
    }
}
