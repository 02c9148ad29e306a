//! Built-in variables, which LLVM IR reads by calls.

use spvtrip_codec::Id;
use spvtrip_codec::spec::{BuiltIn, Decoration};

use crate::call::flavour;
use crate::types::{Ty, WORD};
use crate::value::Value;
use crate::writer::Writer;
use crate::{Form, Result, Unspellable};

/// Each with its function in OpenCL C, and whether that gives a `size_t` and not a `uint`.
const FUNCTIONS: &[(BuiltIn, &str, bool)] = &[
    (BuiltIn::GlobalInvocationId, "get_global_id", true),
    (BuiltIn::LocalInvocationId, "get_local_id", true),
    (BuiltIn::WorkgroupId, "get_group_id", true),
    (BuiltIn::NumWorkgroups, "get_num_groups", true),
    (BuiltIn::WorkgroupSize, "get_local_size", true),
    (
        BuiltIn::EnqueuedWorkgroupSize,
        "get_enqueued_local_size",
        true,
    ),
    (BuiltIn::GlobalSize, "get_global_size", true),
    (BuiltIn::GlobalOffset, "get_global_offset", true),
    (BuiltIn::GlobalLinearId, "get_global_linear_id", true),
    (BuiltIn::LocalInvocationIndex, "get_local_linear_id", true),
    (BuiltIn::WorkDim, "get_work_dim", false),
    (BuiltIn::SubgroupSize, "get_sub_group_size", false),
    (BuiltIn::SubgroupMaxSize, "get_max_sub_group_size", false),
    (BuiltIn::NumSubgroups, "get_num_sub_groups", false),
    (
        BuiltIn::NumEnqueuedSubgroups,
        "get_enqueued_num_sub_groups",
        false,
    ),
    (BuiltIn::SubgroupId, "get_sub_group_id", false),
    (
        BuiltIn::SubgroupLocalInvocationId,
        "get_sub_group_local_id",
        false,
    ),
];

impl Writer<'_> {
    pub(crate) fn built_in_of(&self, variable: Id) -> Option<BuiltIn> {
        let number = self.module.decorations.word(variable, Decoration::BuiltIn);
        number
            .map(BuiltIn)
            .filter(|_| self.computed.contains_key(&variable))
    }

    pub(crate) fn read_built_in(&mut self, built_in: BuiltIn, ty: &Ty) -> Result<Value> {
        let found = FUNCTIONS.iter().find(|it| it.0 == built_in);
        let &(_, name, is_size) =
            found.ok_or_else(|| Unspellable::new(format_args!("the built-in {built_in}")))?;
        let result = if is_size { self.types.size() } else { WORD };
        let mut read = |axis: &[Value]| {
            let number = match self.takes(Form::OpenClWorkItems) {
                true => self.opencl(name, &result, axis, &[flavour(false)])?,
                false => {
                    let name = format!("__spirv_BuiltIn{built_in}");
                    self.built_in(&name, &result, axis, &[flavour(true)])?
                }
            };
            Ok(self.resize(&number, ty.scalar(), false))
        };
        let Some(lanes) = ty.lanes() else {
            return read(&[]);
        };
        let axes = (0..lanes).map(|axis| read(&[Value::number(&WORD, axis.into())]));
        let parts: Result<Vec<_>> = axes.collect();
        self.construct(ty, &parts?)
    }

    /// A private copy of a built-in, for a function that needs its address.
    pub(crate) fn copy_built_in(&mut self, variable: Id, pointer: &Ty) -> Result<Value> {
        let built_in = self.built_in_of(variable);
        let built_in = built_in.ok_or(Unspellable::new("an input that is no built-in"))?;
        let ty = pointer.target()?.0;
        let alignment = self.types.layout(&ty).alignment;
        let copy = self.alloca(&ty, alignment);
        let value = self.read_built_in(built_in, &ty)?;
        self.statement(format_args!("store {value}, {copy}, align {alignment}"));
        Ok(copy)
    }
}
