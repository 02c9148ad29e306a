//! Composite debug types: structs and classes with their members, templates, and opaque types.

use smallvec::SmallVec;
use spvtrip_codec::spec::{
    AddressingModel, OpenClDebugInfoCompositeType as Tag, OpenClDebugInfoFlags as Flags,
    ShaderDebugInfoOp as D,
};
use spvtrip_codec::{Id, Operand, Target, Type};

use super::Describer;
use super::writer::Shared;

/// Sizes.
impl Describer<'_, '_> {
    /// The size of `ty`: by its layout if it has one, and else with nothing between its parts.
    pub(super) fn bits(&mut self, ty: Id) -> u32 {
        let (part, count) = match self.declared_type(ty) {
            Some(Type::Int { width, .. } | Type::Float { width, .. }) => return *width,
            Some(Type::Pointer { .. } | Type::UntypedPointer { .. })
                if self.g.plan.addressing != AddressingModel::Physical32 =>
            {
                return 64;
            }
            Some(Type::Struct { .. }) => return self.struct_bits(ty),
            Some(&Type::Vector { component, count }) => (component, count),
            Some(&Type::Matrix { column, count }) => (column, count),
            Some(&Type::Array { element, length }) => (element, self.length(length)),
            Some(&Type::RuntimeArray { element }) => (element, 0),
            _ => return 32,
        };
        let stride = self.types.layout.get(&ty.into()).copied();
        stride
            .unwrap_or_else(|| self.bits(part))
            .saturating_mul(count)
    }

    fn struct_bits(&mut self, ty: Id) -> u32 {
        if let Some(&known) = self.types.sizes.get(&ty) {
            return known;
        }
        let ends = self.extents(ty).into_iter();
        let bits = ends.map(|(offset, size)| offset.saturating_add(size)).max();
        *self.types.sizes.entry(ty).or_insert(bits.unwrap_or(0))
    }

    /// The offset and the size of each member of a struct.
    fn extents(&mut self, ty: Id) -> SmallVec<[(u32, u32); 8]> {
        let Some(Type::Struct { members }) = self.declared_type(ty) else {
            return SmallVec::new();
        };
        let mut next = 0;
        let members = SmallVec::<[Id; 8]>::from_slice(members);
        let extents = members.into_iter().zip(0..).map(|(member, index)| {
            let given = self.types.layout.get(&Target::member(ty, index));
            let (offset, size) = (given.copied().unwrap_or(next), self.bits(member));
            next = offset.saturating_add(size);
            (offset, size)
        });
        extents.collect()
    }
}

/// What a class has besides its data.
#[derive(Clone, Copy, Default)]
struct ClassParts {
    has_method: bool,
    has_static_member: bool,
}

impl Describer<'_, '_> {
    /// In OpenCL's set a composite comes first, and its members name it. In the shaders' set the
    /// members come first, and do not.
    pub(super) fn structure(&mut self, ty: Id, members: &[Id]) -> Id {
        if let Some(&(_, id)) = self.types.open.iter().find(|(open, _)| *open == ty) {
            return match self.style.looks_ahead {
                true => id,
                false => self.once(Shared::Incomplete(ty), |d| {
                    let name = d.numbered('S', ty.get());
                    d.without_members(name, Flags::FlagFwdDecl)
                }),
            };
        }
        let is_class = self.style.has_classes && self.g.choices.one_in(2);
        let parts = ClassParts {
            has_method: is_class && self.g.choices.one_in(2),
            has_static_member: is_class && self.g.choices.one_in(4),
        };
        let count =
            members.len() + usize::from(parts.has_method) + usize::from(parts.has_static_member);
        let id = self.g.builder.id();
        let listed: SmallVec<[Id; 8]> = (0..count).map(|_| self.g.builder.id()).collect();
        let tag = match members.len() {
            _ if is_class => Tag::Class,
            1 if self.g.choices.one_in(4) => Tag::Union,
            _ => Tag::Structure,
        };
        if tag != Tag::Union {
            self.types.classes.insert(id);
        }
        let (name, parent) = (self.numbered('S', ty.get()), self.outer_scope());
        let mut operands = self.head(name, tag, parent);
        operands.extend(operands![name, self.bits(ty), Flags::FlagIsPublic]);
        operands.extend(listed.iter().map(|&member| Operand::from(member)));

        let static_member;
        if self.style.is_shader_set() {
            self.types.open.push((ty, id));
            self.announced.push(id);
            static_member = self.members(ty, id, members, parts, &listed);
            self.announced.pop();
            self.types.open.pop();
            self.declare_as(id, D::DebugTypeComposite, &operands);
        } else {
            self.declare_as(id, D::DebugTypeComposite, &operands);
            self.types.described.insert(ty, id);
            static_member = self.members(ty, id, members, parts, &listed);
        }
        if static_member.is_some() {
            let (uint, none) = (self.integer(32, false), self.none());
            self.global_variable(uint, none, static_member);
        }
        self.types.described.insert(ty, id);
        if is_class && let Some(&first) = members.first() {
            self.use_as_class(ty, id, first);
        }
        self.ty(ty)
    }

    /// Writes the `listed` members of `composite`, and returns the static one.
    fn members(
        &mut self,
        ty: Id,
        composite: Id,
        members: &[Id],
        parts: ClassParts,
        listed: &[Id],
    ) -> Option<Id> {
        let extents = self.extents(ty);
        for (index, (&member, (offset, size))) in members.iter().zip(extents).enumerate() {
            let (id, described) = (listed[index], self.ty(member));
            let tail = operands![offset, size, Flags::FlagIsPublic];
            if index == 0 && self.may_inherit(composite, described) {
                let mut operands = operands![composite, described];
                operands.extend(tail);
                self.declare_as(id, D::DebugTypeInheritance, &operands);
            } else {
                self.member(id, index as u32, described, composite, &tail);
            }
        }
        let mut others = listed[members.len()..].iter().copied();
        if parts.has_method
            && let Some(id) = others.next()
        {
            let parent = match self.style.is_shader_set() && !self.style.looks_ahead {
                true => self.unit(),
                false => composite,
            };
            self.function_without_code(id, parent);
        }
        let id = others.next()?;
        let flags = Flags::FlagIsPublic | Flags::FlagStaticMember;
        let uint = self.integer(32, false);
        self.member(
            id,
            members.len() as u32,
            uint,
            composite,
            &operands![0, 32, flags, 1],
        );
        Some(id)
    }

    fn member(&mut self, id: Id, index: u32, ty: Id, composite: Id, tail: &[Operand]) {
        let name = self.numbered('m', index);
        let mut operands = self.head(name, ty, composite);
        if self.style.is_shader_set() {
            operands.pop();
        }
        operands.extend_from_slice(tail);
        self.declare_as(id, D::DebugTypeMember, &operands);
    }

    /// Whether a first member can be the base of `child`. spirv-val reads the shaders' form of
    /// `DebugTypeInheritance` as if it were OpenCL's, and so refuses every one.
    fn may_inherit(&mut self, child: Id, base: Id) -> bool {
        self.style.has_classes
            && !self.style.is_shader_set()
            && self.types.classes.contains(&child)
            && self.types.classes.contains(&base)
            && self.adds(D::DebugTypeInheritance, 1)
    }

    /// Perhaps makes a class the instance of a template, or the class of a pointer to a member.
    fn use_as_class(&mut self, ty: Id, class: Id, first_member: Id) {
        if self.adds(D::DebugTypePtrToMember, 4) {
            let (member, none) = (self.ty(first_member), self.none());
            let pointer = self.declare(D::DebugTypePtrToMember, &operands![member, class]);
            self.global_variable(pointer, none, None);
        }
        if self.adds(D::DebugTypeTemplate, 2) {
            let argument = self.ty(first_member);
            let instance = self.template(class, argument);
            self.types.described.insert(ty, instance);
        }
    }

    /// The instance `target` of a template whose first argument is the debug type `argument`.
    pub(super) fn template(&mut self, target: Id, argument: Id) -> Id {
        let at = self.position();
        let (name, none) = (self.word("T"), self.none());
        let operands = operands![name, argument, none, at.source, at.line, at.column];
        let first = self.declare(D::DebugTypeTemplateParameter, &operands);
        let mut all = operands![target, first];
        let name = self.word("U");
        match self.g.choices.below(4) {
            1 => {
                let uint = self.integer(32, false);
                let operands = operands![name, uint, 4, at.source, at.line, at.column];
                all.push(
                    self.declare(D::DebugTypeTemplateParameter, &operands)
                        .into(),
                );
            }
            2 if self.adds(D::DebugTypeTemplateTemplateParameter, 1) => {
                let operands = operands![name, self.word("list"), at.source, at.line, at.column];
                all.push(
                    self.declare(D::DebugTypeTemplateTemplateParameter, &operands)
                        .into(),
                );
            }
            // spirv-val allows no pack in the list, so that has what the pack expands to.
            3 if self.adds(D::DebugTypeTemplateParameterPack, 1) => {
                let operands = operands![name, at.source, at.line, at.column, first];
                self.declare(D::DebugTypeTemplateParameterPack, &operands);
            }
            _ => {}
        }
        self.declare(D::DebugTypeTemplate, &all)
    }

    /// An opaque type, which in a source with templates has the type of its texels as an argument.
    pub(super) fn resource(&mut self, name: &'static str, texel: Id) -> Id {
        let opaque = self.opaque(name);
        if self.style.has_classes && self.adds(D::DebugTypeTemplate, 1) {
            let texel = self.ty(texel);
            return self.template(opaque, texel);
        }
        opaque
    }

    /// The `@` keeps its name apart from those of the source's own types.
    pub(super) fn opaque(&mut self, name: &'static str) -> Id {
        self.once(Shared::Type(name), |d| {
            let name = d.g.string(&format!("@{name}"));
            d.without_members(name, Flags::FlagIsPublic)
        })
    }

    fn without_members(&mut self, name: Id, flags: Flags) -> Id {
        let unit = self.unit();
        let mut operands = self.head(name, Tag::Structure, unit);
        operands.extend(operands![name, self.none(), flags]);
        self.declare(D::DebugTypeComposite, &operands)
    }
}
