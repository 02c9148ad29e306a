//! The values of built-in inputs, and the size of the workgroup.

use spvtrip_codec::spec::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel};
use spvtrip_codec::{Declaration, Module, Operand};

use crate::Stop;
use crate::machine::Machine;
use crate::real::{Format, Real};
use crate::value::{Cell, Class, Scalar, Trust};
use crate::workgroup::MAX_INVOCATIONS;

/// Whether a module may tell its subgroups apart.
pub fn has_subgroups(module: &Module) -> bool {
    use Capability as C;
    module.capabilities.iter().any(|it| {
        (C::GroupNonUniform..=C::GroupNonUniformQuad).contains(it)
            || [
                C::SubgroupBallotKHR,
                C::SubgroupVoteKHR,
                C::GroupNonUniformRotateKHR,
            ]
            .contains(it)
    })
}

impl Machine<'_> {
    pub(crate) fn has_workgroups(&self) -> bool {
        self.is_kernel || self.entry.model == ExecutionModel::GLCompute
    }

    /// The size of a subgroup and the running invocation's place in it, where they are fixed.
    pub(crate) fn lane(&self) -> Option<(u32, u32)> {
        let size = self
            .inputs
            .subgroup_size
            .filter(|_| self.has_workgroups())?;
        Some((size, self.own.index % size))
    }

    /// One component of a built-in input. What the host does not choose is inexact.
    pub(crate) fn built_in(&self, built_in: BuiltIn, component: usize, scalar: Scalar) -> Cell {
        let known = match scalar.class {
            Class::Float => self
                .position(built_in)
                .and_then(|it| it.get(component).copied())
                .map(|it| Real::new(Format::of(scalar.width), it).cell(scalar)),
            _ => self
                .whole_number(built_in, component)
                .map(|it| scalar.known(it)),
        };
        known.unwrap_or(scalar.blank(Trust::Inexact))
    }

    /// Helper invocations run the same code at other pixels, so on a device nothing may depend on these.
    fn position(&self, built_in: BuiltIn) -> Option<[f64; 4]> {
        let [x, y, _] = self.inputs.workgroup.map(f64::from);
        match built_in {
            _ if self.inputs.on_device => None,
            BuiltIn::FragCoord => Some([x + 0.5, y + 0.5, 0.25, 1.0]),
            BuiltIn::PointCoord => Some([0.375, 0.625, 0.0, 0.0]),
            _ => None,
        }
    }

    fn whole_number(&self, built_in: BuiltIn, component: usize) -> Option<i128> {
        use BuiltIn as B;
        let inputs = self.inputs;
        let [size, workgroups, workgroup] =
            [self.workgroup_size, inputs.workgroups, inputs.workgroup].map(|it| it.map(i128::from));
        let (index, count) = (i128::from(self.own.index), size.iter().product::<i128>());
        let local = [
            index % size[0],
            index / size[0] % size[1],
            index / size[0] / size[1],
        ];
        let global: [_; 3] = std::array::from_fn(|axis| workgroup[axis] * size[axis] + local[axis]);
        let extent: [_; 3] = std::array::from_fn(|axis| workgroups[axis] * size[axis]);
        let lane = || {
            self.lane()
                .map(|(size, lane)| (i128::from(size), i128::from(lane)))
        };
        // A word of the mask of the lanes that are in this relation to the invocation's own.
        let mask = |test: fn(&i128, &i128) -> bool| {
            let ((size, lane), first) = (lane()?, 32 * component as i128);
            let members = (first..size.min(first + 32)).filter(|it| test(it, &lane));
            Some(members.map(|it| 1 << (it - first)).sum())
        };
        let axis = |numbers: [i128; 3]| numbers.get(component).copied();
        match built_in {
            B::LocalInvocationId
            | B::LocalInvocationIndex
            | B::GlobalInvocationId
            | B::GlobalLinearId
                if inputs.on_device && lane().is_some() && has_subgroups(self.module) =>
            {
                None
            }
            B::NumWorkgroups => axis(workgroups),
            B::WorkgroupId => axis(workgroup),
            B::WorkgroupSize | B::EnqueuedWorkgroupSize => axis(size),
            B::LocalInvocationId => axis(local),
            B::LocalInvocationIndex => Some(index),
            B::GlobalInvocationId => axis(global),
            B::GlobalLinearId => Some(
                (global[2] * extent[1] + global[1])
                    .wrapping_mul(extent[0])
                    .wrapping_add(global[0]),
            ),
            B::GlobalSize => axis(extent),
            B::GlobalOffset | B::DrawIndex | B::ViewIndex | B::DeviceIndex => Some(0),
            B::WorkDim => Some(3),

            // A kernel's last subgroup may be smaller than the others.
            B::SubgroupSize if self.is_kernel => {
                lane().map(|(size, lane)| size.min(count - (index - lane)))
            }
            B::SubgroupSize | B::SubgroupMaxSize => lane().map(|(size, _)| size),
            B::SubgroupLocalInvocationId => lane().map(|(_, lane)| lane),
            B::SubgroupId => lane().map(|(size, _)| index / size),
            B::NumSubgroups | B::NumEnqueuedSubgroups => {
                lane().map(|(size, _)| (count + size - 1) / size)
            }
            B::SubgroupEqMask => mask(i128::eq),
            B::SubgroupGeMask => mask(i128::ge),
            B::SubgroupGtMask => mask(i128::gt),
            B::SubgroupLeMask => mask(i128::le),
            B::SubgroupLtMask => mask(i128::lt),

            B::VertexIndex | B::BaseVertex => Some(workgroup[0]),
            B::InstanceIndex | B::BaseInstance => Some(workgroup[1]),
            B::FrontFacing => Some((workgroup[2] == 0).into()),
            B::SampleId | B::PrimitiveId | B::Layer | B::ViewportIndex if !inputs.on_device => {
                Some(0)
            }
            _ => None,
        }
    }

    /// A constant that is the built-in comes before any execution mode (specification 3.2.20).
    pub(crate) fn declared_workgroup_size(&self) -> Result<[u32; 3], Stop> {
        let mut size = [1; 3];
        if !self.has_workgroups() {
            return Ok(size);
        }
        let is_size = |mode| matches!(mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId);
        let modes = self.module.modes.iter();
        for mode in modes.filter(|it| it.function == self.entry.function && is_size(it.mode)) {
            for (axis, operand) in size.iter_mut().zip(&mode.operands) {
                *axis = match *operand {
                    Operand::Id(constant) => self.number(constant)? as u32,
                    literal => literal.word(),
                };
            }
        }
        for declaration in self.module.globals.iter().map(|global| &global.declaration) {
            if let Declaration::Constant { id, .. } = *declaration
                && self.module.decorations.word(id, Decoration::BuiltIn)
                    == Some(BuiltIn::WorkgroupSize.0)
            {
                for (axis, cell) in size.iter_mut().zip(&self.value(id)?.cells) {
                    *axis = cell.decides("the size of the workgroup")?.bits as u32;
                }
            }
        }
        match size.into_iter().fold(1, u32::saturating_mul) {
            0 => Err(Stop::Undefined("the workgroup is empty".into())),
            1..=MAX_INVOCATIONS => Ok(size),
            _ => Err(Stop::unsupported(
                "a workgroup of more than 1,024 invocations",
            )),
        }
    }
}
