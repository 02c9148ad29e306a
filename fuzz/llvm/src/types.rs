//! LLVM's types, their text, and their layout, which is OpenCL C's.

use std::fmt::{self, Display};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::{AddressingModel, Decoration, Op, StorageClass};
use spvtrip_codec::{Declaration, Id, Image, Module, Type};

use crate::{Pointers, Result, Unspellable};

/// Types are printed and measured by recursion.
const MAX_DEPTH: u32 = 64;

pub(crate) const BOOL: Ty = Ty::Int(1);
pub(crate) const BYTE: Ty = Ty::Int(8);
pub(crate) const WORD: Ty = Ty::Int(32);

/// The address spaces of the SPIR targets.
pub(crate) mod space {
    pub(crate) const PRIVATE: u32 = 0;
    pub(crate) const GLOBAL: u32 = 1;
    pub(crate) const CONSTANT: u32 = 2;
    pub(crate) const LOCAL: u32 = 3;
    pub(crate) const GENERIC: u32 = 4;
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Ty {
    Void,
    Int(u32),
    Float(u32),
    Vector(Rc<Ty>, u32),
    Array(Rc<Ty>, u64),
    Struct(Id),
    /// An opaque pointer keeps its pointee too, for mangled names and for the next `getelementptr`.
    Pointer {
        pointee: Rc<Ty>,
        space: u32,
        style: Pointers,
    },
    /// An image, a pipe or the like, or the pair that an intrinsic returns.
    Other(Rc<OtherType>),
}

#[derive(Debug, PartialEq)]
pub(crate) struct OtherType {
    pub(crate) text: String,
    /// The struct that it points to in a mangled name, and in which address space.
    pub(crate) mangled: (String, u32),
}

impl Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Int(width) => write!(f, "i{width}"),
            Self::Float(16) => f.write_str("half"),
            Self::Float(32) => f.write_str("float"),
            Self::Float(_) => f.write_str("double"),
            Self::Vector(part, count) => write!(f, "<{count} x {part}>"),
            Self::Array(part, count) => write!(f, "[{count} x {part}]"),
            Self::Struct(id) => write!(f, "%struct.s{}", id.get()),
            Self::Pointer {
                pointee,
                space,
                style,
            } => match style {
                Pointers::Typed => write!(f, "{pointee}{}*", in_space(*space)),
                Pointers::Opaque => write!(f, "ptr{}", in_space(*space)),
            },
            Self::Other(other) => f.write_str(&other.text),
        }
    }
}

pub(crate) fn in_space(space: u32) -> String {
    match space {
        space::PRIVATE => String::new(),
        _ => format!(" addrspace({space})"),
    }
}

impl Ty {
    /// The component of a vector, and any other type itself.
    pub(crate) fn scalar(&self) -> &Self {
        match self {
            Self::Vector(part, _) => part,
            other => other,
        }
    }

    pub(crate) fn lanes(&self) -> Option<u32> {
        match self {
            Self::Vector(_, count) => Some(*count),
            _ => None,
        }
    }

    /// As many of `scalar` as this has components.
    pub(crate) fn with_scalar(&self, scalar: Self) -> Self {
        match self.lanes() {
            Some(count) => Self::Vector(scalar.into(), count),
            None => scalar,
        }
    }

    /// The bits of a number or of each component, and 0 for anything else.
    pub(crate) fn width(&self) -> u32 {
        match *self.scalar() {
            Self::Int(width) | Self::Float(width) => width,
            _ => 0,
        }
    }

    pub(crate) fn is_float(&self) -> bool {
        matches!(self.scalar(), Self::Float(_))
    }

    pub(crate) fn is_pointer(&self) -> bool {
        matches!(self, Self::Pointer { .. })
    }

    pub(crate) fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Struct(_))
    }

    /// What a pointer points to, and in which address space.
    pub(crate) fn target(&self) -> Result<(Self, u32)> {
        match self {
            Self::Pointer { pointee, space, .. } => Ok((Self::clone(pointee), *space)),
            _ => Err(Unspellable::malformed()),
        }
    }

    /// How it stands in the name of an overloaded intrinsic.
    pub(crate) fn suffix(&self) -> String {
        match self {
            Self::Float(width) => format!("f{width}"),
            Self::Vector(part, count) => format!("v{count}{}", part.suffix()),
            Self::Pointer {
                pointee,
                space,
                style,
            } => match style {
                Pointers::Typed => format!("p{space}{}", pointee.suffix()),
                Pointers::Opaque => format!("p{space}"),
            },
            other => other.to_string(),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) size: u64,
    pub(crate) alignment: u64,
}

pub(crate) struct Record {
    /// Each member with its offset.
    pub(crate) members: Vec<(Ty, u64)>,
    pub(crate) is_packed: bool,
    layout: Layout,
}

pub(crate) struct Types {
    pub(crate) style: Pointers,
    pub(crate) address_bits: u32,
    /// Each with how deep it is nested.
    known: FxHashMap<Id, Result<(Ty, u32)>>,
    records: FxHashMap<Id, Record>,
    /// The lines that define the named types.
    pub(crate) definitions: Vec<String>,
}

impl Types {
    pub(crate) fn new(module: &Module, style: Pointers) -> Result<Self> {
        let mut types = Self {
            style,
            address_bits: match module.addressing {
                AddressingModel::Physical32 => 32,
                AddressingModel::Physical64 => 64,
                _ => return Err(Unspellable::new("a module that is no kernel")),
            },
            known: FxHashMap::default(),
            records: FxHashMap::default(),
            definitions: Vec::new(),
        };
        // A struct may hold a pointer that is declared after it, which then points to a struct.
        let declared = || {
            (module.globals.iter()).filter_map(|global| match &global.declaration {
                Declaration::Type { id, ty } => Some((*id, ty)),
                _ => None,
            })
        };
        for (id, ty) in declared() {
            match ty {
                Type::Struct { .. } => _ = types.known.insert(id, Ok((Ty::Struct(id), 0))),
                Type::Pointer { pointee, .. } if !types.known.contains_key(pointee) => {}
                Type::Pointer { .. } => types.declare(module, id, ty, None),
                _ => {}
            }
        }
        Ok(types)
    }

    pub(crate) fn get(&self, id: Id) -> Result<Ty> {
        Ok(self.with_depth(id)?.0)
    }

    fn with_depth(&self, id: Id) -> Result<(Ty, u32)> {
        let found = self.known.get(&id).cloned();
        found.unwrap_or_else(|| {
            Err(Unspellable::new(
                "a type that is used before it is declared",
            ))
        })
    }

    /// A type that cannot be written matters only where it is used.
    pub(crate) fn declare(&mut self, module: &Module, id: Id, ty: &Type, length: Option<u64>) {
        let mut depth = 0;
        let made = self.make(module, id, ty, length, &mut depth);
        let made = made.and_then(|ty| match depth {
            ..MAX_DEPTH => Ok((ty, depth + 1)),
            _ => Err(Unspellable::new(format_args!(
                "types that are nested more than {MAX_DEPTH} deep"
            ))),
        });
        if made.is_err() && matches!(ty, Type::Struct { .. }) && !self.records.contains_key(&id) {
            self.define_opaque(&Ty::Struct(id).to_string());
        }
        self.known.insert(id, made);
    }

    fn make(
        &mut self,
        module: &Module,
        id: Id,
        ty: &Type,
        length: Option<u64>,
        depth: &mut u32,
    ) -> Result<Ty> {
        let mut part = |types: &Self, id| {
            let (ty, own) = types.with_depth(id)?;
            *depth = own.max(*depth);
            Ok::<_, Unspellable>(ty)
        };
        Ok(match *ty {
            Type::Void => Ty::Void,
            Type::Bool => BOOL,
            Type::Int {
                width: width @ (8 | 16 | 32 | 64),
                ..
            } => Ty::Int(width),
            Type::Float {
                width: width @ (16 | 32 | 64),
                encoding: None,
            } => Ty::Float(width),
            Type::Vector { component, count } => Ty::Vector(part(self, component)?.into(), count),
            Type::Array { element, .. } => {
                let length = length.ok_or(Unspellable::new("an array of computed length"))?;
                Ty::Array(part(self, element)?.into(), length)
            }
            Type::Struct { ref members } => {
                let members: Result<_> = members.iter().map(|&it| part(self, it)).collect();
                self.define_record(
                    id,
                    members?,
                    module.decorations.has(id, Decoration::CPacked),
                );
                Ty::Struct(id)
            }
            Type::Pointer { storage, pointee } => match part(self, pointee)? {
                Ty::Void => self.pointer(BYTE, space_of(storage)?),
                pointee => self.pointer(pointee, space_of(storage)?),
            },
            Type::UntypedPointer { storage } => self.pointer(BYTE, space_of(storage)?),
            Type::Image(image) => self.image("Image", image),
            Type::SampledImage { image } => {
                let mut declared = module.globals.iter().map(|it| &it.declaration);
                let image = declared.find_map(|it| match *it {
                    Declaration::Type {
                        id,
                        ty: Type::Image(found),
                    } if id == image => Some(found),
                    _ => None,
                });
                self.image("SampledImage", image.ok_or_else(Unspellable::malformed)?)
            }
            Type::Sampler => self.handle("Sampler", space::CONSTANT, &[]),
            Type::Other { op, ref operands } => match op {
                Op::TypePipe => {
                    let access = operands.iter().map(|it| it.word().to_string());
                    self.handle("Pipe", space::GLOBAL, &Vec::from_iter(access))
                }
                Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue => {
                    self.handle(&op.to_string()["OpType".len()..], space::PRIVATE, &[])
                }
                Op::TypeOpaque => {
                    self.define_opaque(&Ty::Struct(id).to_string());
                    Ty::Struct(id)
                }
                _ => return Err(Unspellable::new(op)),
            },
            _ => return Err(Unspellable::new("a type that OpenCL C lacks")),
        })
    }

    fn define_opaque(&mut self, name: &str) {
        let line = format!("{name} = type opaque");
        if !self.definitions.contains(&line) {
            self.definitions.push(line);
        }
    }

    fn define_record(&mut self, id: Id, members: Vec<Ty>, is_packed: bool) {
        let list = Vec::from_iter(members.iter().map(Ty::to_string)).join(", ");
        let (open, close) = braces(is_packed);
        let line = format!("{} = type {open} {list} {close}", Ty::Struct(id));
        self.definitions.push(line);

        let (mut size, mut alignment) = (0_u64, 1);
        let place = |member: Ty| {
            let own = self.layout(&member);
            let own_alignment = if is_packed { 1 } else { own.alignment };
            let offset = round_up(size, own_alignment);
            (size, alignment) = (
                offset.saturating_add(own.size),
                own_alignment.max(alignment),
            );
            (member, offset)
        };
        let members = members.into_iter().map(place).collect();
        let size = round_up(size, alignment);
        let record = Record {
            members,
            is_packed,
            layout: Layout { size, alignment },
        };
        self.records.insert(id, record);
    }

    fn image(&mut self, name: &str, image: Image) -> Ty {
        let numbers = [
            image.dim.0,
            image.depth,
            image.arrayed,
            image.multisampled,
            image.sampled,
            image.format.0,
            image.access.map_or(0, |it| it.0),
        ];
        let numbers = numbers.iter().map(u32::to_string);
        let parameters = Vec::from_iter(["void".to_owned()].into_iter().chain(numbers));
        self.handle(name, space::GLOBAL, &parameters)
    }

    /// A pointer to a named struct in old releases, and a target extension type in new ones.
    fn handle(&mut self, name: &str, space: u32, parameters: &[String]) -> Ty {
        let each =
            |before: &str| String::from_iter(parameters.iter().map(|it| [before, it].concat()));
        let stem = match parameters {
            [] => format!("spirv.{name}"),
            _ => format!("spirv.{name}.{}", each("_")),
        };
        let text = match self.style {
            Pointers::Typed => {
                self.define_opaque(&format!("%{stem}"));
                format!("%{stem}{}*", in_space(space))
            }
            Pointers::Opaque => format!("target(\"spirv.{name}\"{})", each(", ")),
        };
        let mangled = (format!("__{}", stem.replace('.', "_")), space);
        Ty::Other(OtherType { text, mangled }.into())
    }

    pub(crate) fn pointer(&self, pointee: Ty, space: u32) -> Ty {
        Ty::Pointer {
            pointee: pointee.into(),
            space,
            style: self.style,
        }
    }

    /// OpenCL C's `size_t`.
    pub(crate) fn size(&self) -> Ty {
        Ty::Int(self.address_bits)
    }

    pub(crate) fn record(&self, id: Id) -> Result<&Record> {
        self.records.get(&id).ok_or_else(Unspellable::malformed)
    }

    /// The type of a composite's part.
    pub(crate) fn part(&self, ty: &Ty, index: u64) -> Result<Ty> {
        match ty {
            Ty::Vector(part, _) | Ty::Array(part, _) => Ok(Ty::clone(part)),
            Ty::Struct(id) => Ok(self.member(*id, index)?.0.clone()),
            _ => Err(Unspellable::malformed()),
        }
    }

    pub(crate) fn member(&self, id: Id, index: u64) -> Result<&(Ty, u64)> {
        let member = self.record(id)?.members.get(index as usize);
        member.ok_or_else(Unspellable::malformed)
    }

    pub(crate) fn layout(&self, ty: &Ty) -> Layout {
        let aligned_to_itself = |size: u64| Layout {
            size,
            alignment: size,
        };
        match ty {
            Ty::Void => aligned_to_itself(1),
            Ty::Int(width) | Ty::Float(width) => aligned_to_itself(width.div_ceil(8).into()),
            Ty::Vector(part, count) => {
                let bits = u64::from(part.width()) * u64::from(*count);
                aligned_to_itself(bits.div_ceil(8).next_power_of_two())
            }
            Ty::Array(part, count) => {
                let Layout { size, alignment } = self.layout(part);
                let size = size.saturating_mul(*count);
                Layout { size, alignment }
            }
            Ty::Struct(id) => (self.records.get(id)).map_or(aligned_to_itself(1), |it| it.layout),
            Ty::Pointer { .. } | Ty::Other(_) => aligned_to_itself((self.address_bits / 8).into()),
        }
    }
}

fn round_up(size: u64, alignment: u64) -> u64 {
    size.checked_next_multiple_of(alignment).unwrap_or(u64::MAX)
}

pub(crate) fn braces(is_packed: bool) -> (&'static str, &'static str) {
    if is_packed { ("<{", "}>") } else { ("{", "}") }
}

fn space_of(storage: StorageClass) -> Result<u32> {
    Ok(match storage {
        // A built-in is read by calls, into a private copy where it needs an address.
        StorageClass::Function | StorageClass::Input => space::PRIVATE,
        StorageClass::CrossWorkgroup => space::GLOBAL,
        StorageClass::UniformConstant => space::CONSTANT,
        StorageClass::Workgroup => space::LOCAL,
        StorageClass::Generic => space::GENERIC,
        _ => return Err(Unspellable::new(format_args!("{storage} memory"))),
    })
}
