//! Vectors and aggregates as values.

use spvtrip_codec::InstructionRef;
use spvtrip_codec::spec::Op;

use crate::types::{Ty, WORD};
use crate::value::{Value, list};
use crate::writer::Writer;
use crate::{Pointers, Result, Unspellable};

impl Writer<'_> {
    pub(super) fn composite_instruction(
        &mut self,
        it: InstructionRef<'_>,
        ty: &Ty,
    ) -> Result<Option<Value>> {
        let literals = || Vec::from_iter(it.operands.iter().filter_map(|it| it.literal()));
        Ok(Some(match it.op {
            Op::CompositeExtract => {
                let mut value = self.operand(it, 0)?;
                let (outer, lane) = self.split_at_vector(&value.ty, literals())?;
                if let Some((part, indices)) = outer {
                    value = self.emit(&part, format_args!("extractvalue {value}, {indices}"));
                }
                lane.map_or(Ok(value.clone()), |lane| self.extract(&value, lane))?
            }
            Op::CompositeInsert => {
                let [mut part, whole] = self.operands(it)?;
                let (outer, lane) = self.split_at_vector(ty, literals())?;
                if let Some(lane) = lane {
                    let vector = match &outer {
                        Some((ty, indices)) => {
                            self.emit(ty, format_args!("extractvalue {whole}, {indices}"))
                        }
                        None => whole.clone(),
                    };
                    part = self.insert(&vector, &part, lane as usize);
                }
                match outer {
                    Some((_, indices)) => {
                        self.emit(ty, format_args!("insertvalue {whole}, {part}, {indices}"))
                    }
                    None => part,
                }
            }
            Op::CompositeConstruct => self.construct(ty, &self.arguments(it, 0)?)?,
            Op::CompositeConstructReplicateEXT => match self.operand(it, 0)? {
                part if ty.lanes().is_some() => self.splat(&part, ty),
                part => {
                    let parts = self.replicated(ty, part)?;
                    self.construct(ty, &parts)?
                }
            },
            Op::CopyLogical => self.rebuild(self.operand(it, 0)?, ty)?,
            Op::VectorExtractDynamic => {
                let [vector, index] = self.operands(it)?;
                self.emit(ty, format_args!("extractelement {vector}, {index}"))
            }
            Op::VectorInsertDynamic => {
                let [vector, part, index] = self.operands(it)?;
                self.emit(ty, format_args!("insertelement {vector}, {part}, {index}"))
            }
            Op::VectorShuffle => self.vector_shuffle(self.operands(it)?, &literals()),
            _ => return Ok(None),
        }))
    }

    /// LLVM has other instructions for a vector's component than for the way to that vector. This
    /// gives where that way ends with its indices, and the component.
    #[expect(clippy::type_complexity, reason = "a name would say no more")]
    fn split_at_vector(
        &self,
        ty: &Ty,
        mut indices: Vec<u32>,
    ) -> Result<(Option<(Ty, String)>, Option<u32>)> {
        let (mut ty, mut lane) = (ty.clone(), None);
        for position in 0..indices.len() {
            if ty.lanes().is_some() {
                lane = indices.drain(position..).next();
                break;
            }
            ty = self.types.part(&ty, indices[position].into())?;
        }
        Ok(((!indices.is_empty()).then(|| (ty, list(&indices))), lane))
    }

    pub(super) fn extract(&mut self, vector: &Value, lane: u32) -> Result<Value> {
        vector.ty.lanes().ok_or_else(Unspellable::malformed)?;
        Ok(self.emit(
            vector.ty.scalar(),
            format_args!("extractelement {vector}, i32 {lane}"),
        ))
    }

    fn insert(&mut self, whole: &Value, part: &Value, index: usize) -> Value {
        match whole.ty {
            Ty::Vector(..) => self.emit(
                &whole.ty,
                format_args!("insertelement {whole}, {part}, i32 {index}"),
            ),
            _ => self.emit(
                &whole.ty,
                format_args!("insertvalue {whole}, {part}, {index}"),
            ),
        }
    }

    /// The start of a composite of which nothing will be left.
    fn blank(&self, ty: &Ty) -> Value {
        match self.types.style {
            Pointers::Typed => Value::undefined(ty),
            Pointers::Opaque => Value::new(ty.clone(), "poison"),
        }
    }

    pub(crate) fn construct(&mut self, ty: &Ty, parts: &[Value]) -> Result<Value> {
        let mut flat = Vec::new();
        for part in parts {
            match part.ty.lanes().filter(|_| ty.lanes().is_some()) {
                Some(lanes) => {
                    for lane in 0..lanes {
                        flat.push(self.extract(part, lane)?);
                    }
                }
                None => flat.push(part.clone()),
            }
        }
        let start = if flat.is_empty() {
            Value::zero(ty)
        } else {
            self.blank(ty)
        };
        let parts = flat.iter().enumerate();
        Ok(parts.fold(start, |whole, (index, part)| {
            self.insert(&whole, part, index)
        }))
    }

    /// The same parts in a type that differs only in the names of its structs.
    fn rebuild(&mut self, value: Value, ty: &Ty) -> Result<Value> {
        if value.ty == *ty {
            return Ok(value);
        }
        let mut parts = self.replicated(ty, value.clone())?;
        for (index, part) in (0..).zip(&mut parts) {
            let own = self.types.part(&value.ty, index)?;
            let own = self.emit(&own, format_args!("extractvalue {value}, {index}"));
            *part = self.rebuild(own, &self.types.part(ty, index)?)?;
        }
        self.construct(ty, &parts)
    }

    pub(super) fn splat(&mut self, scalar: &Value, ty: &Ty) -> Value {
        let first = self.insert(&self.blank(ty), scalar, 0);
        self.shuffle(
            &first,
            &self.blank(ty),
            &vec![0; ty.lanes().unwrap_or(1) as usize],
        )
    }

    fn shuffle(&mut self, a: &Value, b: &Value, lanes: &[u32]) -> Value {
        let count = lanes.len() as u32;
        let mask = Vec::from_iter(lanes.iter().map(|&it| Value::number(&WORD, it.into())));
        let ty = Ty::Vector(a.ty.scalar().clone().into(), count);
        self.emit(
            &ty,
            format_args!("shufflevector {a}, {b}, <{count} x i32> <{}>", list(&mask)),
        )
    }

    /// LLVM's two vectors have one length. An undefined component would be poison, so it takes the first.
    fn vector_shuffle(&mut self, vectors: [Value; 2], components: &[u32]) -> Value {
        let [first, second] = [0, 1].map(|it| vectors[it].ty.lanes().unwrap_or(1));
        let length = first.max(second);
        let [a, b] = vectors.map(|vector| match vector.ty.lanes() {
            Some(own) if own < length => {
                let lanes = Vec::from_iter((0..length).map(|it| it % own));
                self.shuffle(&vector, &self.blank(&vector.ty), &lanes)
            }
            _ => vector,
        });
        let lane = |&component: &u32| match component {
            _ if component >= first + second => 0,
            _ if component >= first => component - first + length,
            _ => component,
        };
        self.shuffle(&a, &b, &Vec::from_iter(components.iter().map(lane)))
    }
}
