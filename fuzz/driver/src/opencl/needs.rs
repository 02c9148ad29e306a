//! What a module needs of a device, by "The OpenCL SPIR-V Environment Specification". What these tables
//! lack is not supported.

use std::ffi::CStr;

use cl3::device::{self, get_device_data, get_device_info};
use cl3::types::cl_device_id;
use spvtrip_codec::spec::{
    AddressingModel, Capability, Decoration, ExecutionModel, LinkageType, StorageClass,
};
use spvtrip_codec::{Operand, Version};

use crate::Job;

/// Of OpenCL 3.0, in which the generic address space became optional.
const CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT: u32 = 0x1069;

/// The extensions of SPIR-V, each with the one of OpenCL that allows it.
const EXTENSIONS: &[(&str, &str)] = &[
    (
        "SPV_KHR_no_integer_wrap_decoration",
        "cl_khr_spirv_no_integer_wrap_decoration",
    ),
    ("SPV_KHR_linkonce_odr", "cl_khr_spirv_linkonce_odr"),
    ("SPV_KHR_expect_assume", "cl_khr_expect_assume"),
    ("SPV_KHR_bit_instructions", "cl_khr_extended_bit_ops"),
];

pub(super) struct Offer {
    versions: Vec<String>,
    extensions: Vec<String>,
    addressing: AddressingModel,
    is_third: bool,
    has_generic: bool,
    has_variables: bool,
    most_invocations: usize,
    local_bytes: u64,
}

impl Offer {
    /// `None` if the device does not read SPIR-V.
    pub(super) fn of(id: cl_device_id) -> Option<Self> {
        let info = |name| get_device_info(id, name).ok();
        let words = |name| {
            Some(Vec::from_iter(
                String::from(info(name)?)
                    .split_whitespace()
                    .map(str::to_owned),
            ))
        };
        let is_third = words(device::CL_DEVICE_VERSION)?.get(1)?.as_str() >= "3";
        Some(Self {
            versions: words(device::CL_DEVICE_IL_VERSION).filter(|it| !it.is_empty())?,
            extensions: words(device::CL_DEVICE_EXTENSIONS)?,
            addressing: match u32::from(info(device::CL_DEVICE_ADDRESS_BITS)?) {
                32 => AddressingModel::Physical32,
                _ => AddressingModel::Physical64,
            },
            is_third,
            has_generic: !is_third
                || get_device_data(id, CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT)
                    .is_ok_and(|it| it.iter().any(|&it| it != 0)),
            has_variables: info(device::CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE)
                .is_some_and(|it| usize::from(it) > 0),
            most_invocations: info(device::CL_DEVICE_MAX_WORK_GROUP_SIZE)?.into(),
            local_bytes: info(device::CL_DEVICE_LOCAL_MEM_SIZE)?.into(),
        })
    }

    /// Some drivers choose the built-in functions for a module by the version of OpenCL C.
    pub(super) fn options(&self) -> &'static CStr {
        if self.is_third {
            c"-cl-std=CL3.0"
        } else {
            c"-cl-std=CL2.0"
        }
    }

    fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|it| it == name)
    }

    pub(super) fn has(&self, capability: Capability) -> bool {
        use Capability as C;
        match capability {
            C::Addresses
            | C::Kernel
            | C::Linkage
            | C::Int8
            | C::Int16
            | C::Int64
            | C::Vector16
            | C::Float16Buffer => true,
            C::GenericPointer => self.has_generic,
            C::Float16 => self.has_extension("cl_khr_fp16"),
            C::Float64 => self.has_extension("cl_khr_fp64"),
            C::Int64Atomics => {
                self.has_extension("cl_khr_int64_base_atomics")
                    && self.has_extension("cl_khr_int64_extended_atomics")
            }
            C::ExpectAssumeKHR => self.has_extension("cl_khr_expect_assume"),
            C::BitInstructions => self.has_extension("cl_khr_extended_bit_ops"),
            _ => false,
        }
    }

    pub(super) fn check(&self, job: &Job<'_>) -> Result<(), String> {
        let module = job.module;
        let ensure = |holds: bool, lacking: &dyn std::fmt::Display| {
            holds
                .then_some(())
                .ok_or_else(|| format!("the device lacks {lacking}"))
        };
        ensure(job.entry.model == ExecutionModel::Kernel, &"shaders")?;
        let Version { major, minor } = module.version;
        ensure(
            self.versions.contains(&format!("SPIR-V_{major}.{minor}")),
            &format_args!("SPIR-V {}", module.version),
        )?;
        ensure(module.addressing == self.addressing, &module.addressing)?;
        (module.capabilities.iter())
            .try_for_each(|&it| ensure(self.has(it), &format_args!("the capability {it}")))?;
        for extension in &module.extensions {
            ensure(
                EXTENSIONS
                    .iter()
                    .any(|it| *extension == *it.0 && self.has_extension(it.1)),
                extension,
            )?;
        }
        for import in &module.imports {
            let is_debug_info = import.name == *"OpenCL.DebugInfo.100"
                && self.has_extension("cl_khr_spirv_extended_debug_info");
            ensure(import.name == *"OpenCL.std" || is_debug_info, &import.name)?;
        }
        ensure(
            self.has_variables
                || job
                    .all_variables()
                    .all(|it| it.storage != StorageClass::CrossWorkgroup),
            &"program-scope variables",
        )?;
        ensure(
            job.interface.workgroup_size.iter().product::<u32>() as usize <= self.most_invocations,
            &"work-groups of this size",
        )?;
        let arguments = job.interface.local_arguments.values().sum::<usize>() as u64;
        ensure(
            job.workgroup_bytes()
                .is_some_and(|it| it.saturating_add(arguments) <= self.local_bytes),
            &"so much local memory",
        )?;
        for (target, annotation) in module.decorations.entries() {
            let is_import = annotation.decoration == Decoration::LinkageAttributes
                && annotation.operands.last() == Some(&Operand::from(LinkageType::Import));
            if is_import
                && module
                    .decorations
                    .word(*target, Decoration::BuiltIn)
                    .is_none()
            {
                return Err("it imports a symbol that nothing defines".to_owned());
            }
        }
        Ok(())
    }
}
