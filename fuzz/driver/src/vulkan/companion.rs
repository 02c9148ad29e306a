//! The other stage of a graphics pipeline. It has a copy of each variable that is passed between the
//! two, and moves the numbers of that from vertex attributes or into a buffer.

use rustc_hash::FxHashMap;
use spvtrip_codec::spec::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};
use spvtrip_codec::{
    Annotation, Builder, Constant, Flow, Id, Operand, Target, Type, Version, serialize,
};
use spvtrip_interp::Slot;

use super::plan::Attribute;
use crate::Job;

/// How deep the types of inputs and outputs may be nested.
const MAX_DEPTH: u32 = 16;

struct Companion<'a> {
    job: &'a Job<'a>,
    builder: Builder,
    main: Id,
    interface: Vec<Id>,
    copies: FxHashMap<Id, Id>,
}

/// A scalar of a passed variable: a pointer to it, its type, and its slot and component.
type Passed = (Id, Id, Slot, u32);

impl<'a> Companion<'a> {
    fn new(job: &'a Job<'a>) -> Self {
        let mut builder = Builder::shader(Version::V1_0);
        let void = builder.void();
        let main = builder.begin_function(void, &[]).id;
        Self {
            job,
            builder,
            main,
            interface: Vec::new(),
            copies: FxHashMap::default(),
        }
    }

    fn variable(&mut self, storage: StorageClass, ty: Id, decoration: Option<Annotation>) -> Id {
        let variable = self.builder.variable(storage, ty, None);
        decoration
            .into_iter()
            .for_each(|it| self.builder.decorate(variable, it));
        self.interface.push(variable);
        variable
    }

    /// Copies the decorations by which two stages are matched.
    fn copy_decorations(&mut self, from: Id, to: Id) {
        for (target, annotation) in self.job.module.decorations.within(from) {
            if [
                Decoration::Location,
                Decoration::Component,
                Decoration::Block,
            ]
            .contains(&annotation.decoration)
            {
                self.builder
                    .decorate(Target { id: to, ..*target }, annotation.clone());
            }
        }
    }

    /// The copy of a type. Appends the indices and the copied type of each of its scalars.
    fn copy_type(
        &mut self,
        ty: Id,
        path: &mut Vec<u32>,
        scalars: &mut Vec<(Vec<u32>, Id)>,
    ) -> Option<Id> {
        let original = self
            .job
            .ty(ty)
            .filter(|_| path.len() < MAX_DEPTH as usize)?;
        let mut parts = |this: &mut Self, parts: &mut dyn Iterator<Item = Id>| {
            let copy = |(index, part)| {
                path.push(index);
                let copy = this.copy_type(part, path, scalars);
                path.pop();
                copy
            };
            (0..).zip(parts).map(copy).collect::<Option<Vec<_>>>()
        };
        let mut repeated =
            |this: &mut Self, part, count: u64| parts(this, &mut (0..count).map(|_| part))?.pop();
        let copy = match *original {
            Type::Vector { component, count } => Type::Vector {
                component: repeated(self, component, count.into())?,
                count,
            },
            Type::Matrix { column, count } => Type::Matrix {
                column: repeated(self, column, count.into())?,
                count,
            },
            Type::Array { element, length } => {
                let count = self.job.number(length)?;
                Type::Array {
                    element: repeated(self, element, count)?,
                    length: self.builder.uint(count as u32),
                }
            }
            Type::Struct { ref members } => Type::Struct {
                members: parts(self, &mut members.iter().copied())?,
            },
            ref scalar => {
                let copy = self.builder.ty(scalar.clone());
                scalars.push((path.clone(), copy));
                return Some(copy);
            }
        };
        if !matches!(copy, Type::Struct { .. }) {
            return Some(self.builder.ty(copy));
        } else if !self.copies.contains_key(&ty) {
            let copy = self.builder.distinct_type(copy);
            self.copy_decorations(ty, copy);
            self.copies.insert(ty, copy);
        }
        Some(self.copies[&ty])
    }

    /// Declares the other end of each variable that the job has in the storage class `theirs`.
    fn other_ends(&mut self, theirs: StorageClass, ours: StorageClass) -> Option<Vec<Passed>> {
        let (job, mut passed) = (self.job, Vec::new());
        for original in job.variables().filter(|it| it.storage == theirs) {
            let varying = job
                .interface
                .varyings
                .iter()
                .find(|it| it.variable == original.id);
            let Some(varying) =
                varying.filter(|it| !it.scalars.iter().any(|it| matches!(it.0, Slot::BuiltIn(_))))
            else {
                continue;
            };
            let mut scalars = Vec::new();
            let ty = self.copy_type(original.ty, &mut Vec::new(), &mut scalars)?;
            let variable = self.variable(
                ours,
                ty,
                (ours == StorageClass::Input).then(|| Decoration::Flat.into()),
            );
            self.copy_decorations(original.id, variable);
            for ((path, scalar), &(slot, offset, _)) in scalars.into_iter().zip(&varying.scalars) {
                passed.push((
                    self.pointer(ours, scalar, variable, &path),
                    scalar,
                    slot,
                    offset as u32 / 4,
                ));
            }
        }
        Some(passed)
    }

    fn pointer(&mut self, storage: StorageClass, ty: Id, base: Id, path: &[u32]) -> Id {
        if path.is_empty() {
            return base;
        }
        let indices = Vec::from_iter(path.iter().map(|&it| self.builder.uint(it)));
        let ty = self.builder.pointer(storage, ty);
        self.builder
            .value(Op::AccessChain, ty, [base].into_iter().chain(indices))
    }

    /// Moves a number between two pointers, each with the type that it points to.
    fn transfer(&mut self, (source, from): (Id, Id), (target, to): (Id, Id)) {
        let mut value = self.builder.value(Op::Load, from, [source]);
        if from != to {
            value = self.builder.value(Op::Bitcast, to, [value]);
        }
        self.builder.statement(Op::Store, [target, value]);
    }

    fn finish(mut self, model: ExecutionModel) -> Vec<u32> {
        self.builder.terminate(Flow::Return);
        self.builder.end_function();
        self.builder
            .entry_point(model, self.main, "main", &self.interface);
        serialize(&self.builder.finish())
    }
}

/// Puts a point in the middle of the screen, and passes the attributes on to a fragment shader.
pub(super) fn vertex_shader(job: &Job<'_>, attributes: &[Attribute]) -> Option<Vec<u32>> {
    let mut it = Companion::new(job);
    let (uint, float) = (
        it.builder.int(32, false),
        it.builder.ty(Type::Float {
            width: 32,
            encoding: None,
        }),
    );
    let [words, floats] = [uint, float].map(|component| {
        it.builder.ty(Type::Vector {
            component,
            count: 4,
        })
    });
    let [zero, one] = [0.0_f32, 1.0].map(|number| {
        it.builder
            .constant(float, Constant::Number(number.to_bits().into()))
    });
    let middle = it
        .builder
        .constant(floats, Constant::Composite(vec![zero, zero, zero, one]));
    for (built_in, ty, value) in [
        (BuiltIn::Position, floats, middle),
        (BuiltIn::PointSize, float, one),
    ] {
        let variable = it.variable(
            StorageClass::Output,
            ty,
            Some(Annotation::new(Decoration::BuiltIn, [built_in])),
        );
        it.builder.statement(Op::Store, [variable, value]);
    }
    let declare = |attribute: &Attribute| {
        let location = Annotation::new(Decoration::Location, [attribute.location]);
        (
            attribute.slot,
            it.variable(StorageClass::Input, words, Some(location)),
        )
    };
    let inputs: FxHashMap<_, _> = attributes.iter().map(declare).collect();
    for (target, ty, slot, component) in it.other_ends(StorageClass::Input, StorageClass::Output)? {
        let source = it.pointer(StorageClass::Input, uint, *inputs.get(&slot)?, &[component]);
        it.transfer((source, uint), (target, ty));
    }
    Some(it.finish(ExecutionModel::Vertex))
}

/// Stores the outputs of a vertex shader in the buffer at this binding of set 0, and then the word 1.
pub(super) fn fragment_shader(job: &Job<'_>, captured: &[Slot], binding: u32) -> Option<Vec<u32>> {
    let mut it = Companion::new(job);
    let (uint, last) = (it.builder.int(32, false), 4 * captured.len() as u32);
    let length = it.builder.uint(last + 1);
    let array = it.builder.distinct_type(Type::Array {
        element: uint,
        length,
    });
    let block = it.builder.distinct_type(Type::Struct {
        members: vec![array],
    });
    let buffer = it.builder.variable(StorageClass::Uniform, block, None);
    it.builder.decorate(block, Decoration::BufferBlock);
    for (target, decoration, number) in [
        (array.into(), Decoration::ArrayStride, 4),
        (Target::member(block, 0), Decoration::Offset, 0),
        (buffer.into(), Decoration::DescriptorSet, 0),
        (buffer.into(), Decoration::Binding, binding),
    ] {
        it.builder
            .decorate(target, Annotation::new(decoration, [number]));
    }
    for (source, ty, slot, component) in it.other_ends(StorageClass::Output, StorageClass::Input)? {
        let position = captured.iter().position(|&it| it == slot)? as u32;
        let target = it.pointer(
            StorageClass::Uniform,
            uint,
            buffer,
            &[0, 4 * position + component],
        );
        it.transfer((source, ty), (target, uint));
    }
    let (drawn, one) = (
        it.pointer(StorageClass::Uniform, uint, buffer, &[0, last]),
        it.builder.uint(1),
    );
    it.builder.statement(Op::Store, [drawn, one]);
    it.builder
        .mode(it.main, ExecutionMode::OriginUpperLeft, [] as [Operand; 0]);
    Some(it.finish(ExecutionModel::Fragment))
}
