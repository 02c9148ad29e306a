//! What a module needs of a device, by the appendix "Vulkan Environment for SPIR-V". What these tables
//! lack is not supported.

use std::collections::BTreeSet;

use ash::vk;
use spvtrip_codec::spec::{
    BuiltIn, Capability, Class, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass,
};
use spvtrip_codec::{Declaration, Id, Target, Type};
use spvtrip_interp::{Slot, has_subgroups};

use super::Gpu;
use super::plan::Plan;
use crate::Job;

/// A feature, named as in Amber: a field of `VkPhysicalDeviceFeatures`, or `Struct.field`.
pub(super) type Feature = &'static str;

pub(super) const BUFFER_ADDRESSES: Feature = "BufferDeviceAddressFeatures.bufferDeviceAddress";
pub(super) const FULL_SUBGROUPS: [Feature; 2] = [
    "SubgroupSizeControl.subgroupSizeControl",
    "SubgroupSizeControl.computeFullSubgroups",
];

/// All that a device tells of itself.
#[derive(Default)]
pub(super) struct Offer {
    pub(super) v10: vk::PhysicalDeviceFeatures,
    pub(super) v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub(super) v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub(super) v13: vk::PhysicalDeviceVulkan13Features<'static>,
    pub(super) subgroups: vk::PhysicalDeviceSubgroupProperties<'static>,
}

/// A feature, whether a device has it, and the capabilities that need it.
type Row = (Feature, fn(&Offer) -> vk::Bool32, &'static [Capability]);

fn operations(offer: &Offer, flag: vk::SubgroupFeatureFlags) -> vk::Bool32 {
    offer.subgroups.supported_operations.contains(flag).into()
}

fn stages(offer: &Offer, flag: vk::ShaderStageFlags) -> vk::Bool32 {
    offer.subgroups.supported_stages.contains(flag).into()
}

#[rustfmt::skip]
const FEATURES: &[Row] = {
    use {Capability as C, vk::ShaderStageFlags as Stage, vk::SubgroupFeatureFlags as Group};
    &[
        ("shaderFloat64", |it| it.v10.shader_float64, &[C::Float64]),
        ("shaderInt64", |it| it.v10.shader_int64, &[C::Int64]),
        ("shaderInt16", |it| it.v10.shader_int16, &[C::Int16]),
        ("geometryShader", |it| it.v10.geometry_shader, &[C::Geometry]),
        ("tessellationShader", |it| it.v10.tessellation_shader, &[C::Tessellation]),
        ("shaderImageGatherExtended", |it| it.v10.shader_image_gather_extended, &[C::ImageGatherExtended]),
        ("shaderStorageImageMultisample", |it| it.v10.shader_storage_image_multisample, &[C::StorageImageMultisample, C::ImageMSArray]),
        ("shaderUniformBufferArrayDynamicIndexing", |it| it.v10.shader_uniform_buffer_array_dynamic_indexing, &[C::UniformBufferArrayDynamicIndexing]),
        ("shaderSampledImageArrayDynamicIndexing", |it| it.v10.shader_sampled_image_array_dynamic_indexing, &[C::SampledImageArrayDynamicIndexing]),
        ("shaderStorageBufferArrayDynamicIndexing", |it| it.v10.shader_storage_buffer_array_dynamic_indexing, &[C::StorageBufferArrayDynamicIndexing]),
        ("shaderStorageImageArrayDynamicIndexing", |it| it.v10.shader_storage_image_array_dynamic_indexing, &[C::StorageImageArrayDynamicIndexing]),
        ("shaderClipDistance", |it| it.v10.shader_clip_distance, &[C::ClipDistance]),
        ("shaderCullDistance", |it| it.v10.shader_cull_distance, &[C::CullDistance]),
        ("imageCubeArray", |it| it.v10.image_cube_array, &[C::ImageCubeArray, C::SampledCubeArray]),
        ("sampleRateShading", |it| it.v10.sample_rate_shading, &[C::SampleRateShading, C::InterpolationFunction]),
        ("shaderResourceResidency", |it| it.v10.shader_resource_residency, &[C::SparseResidency]),
        ("shaderResourceMinLod", |it| it.v10.shader_resource_min_lod, &[C::MinLod]),
        ("shaderStorageImageReadWithoutFormat", |it| it.v10.shader_storage_image_read_without_format, &[C::StorageImageReadWithoutFormat]),
        ("shaderStorageImageWriteWithoutFormat", |it| it.v10.shader_storage_image_write_without_format, &[C::StorageImageWriteWithoutFormat]),
        ("vertexPipelineStoresAndAtomics", |it| it.v10.vertex_pipeline_stores_and_atomics, &[]),
        ("fragmentStoresAndAtomics", |it| it.v10.fragment_stores_and_atomics, &[]),

        ("ShaderDrawParametersFeatures.shaderDrawParameters", |it| it.v11.shader_draw_parameters, &[C::DrawParameters]),
        ("MultiviewFeatures.multiview", |it| it.v11.multiview, &[C::MultiView]),
        ("VariablePointerFeatures.variablePointers", |it| it.v11.variable_pointers, &[C::VariablePointers]),
        ("VariablePointerFeatures.variablePointersStorageBuffer", |it| it.v11.variable_pointers_storage_buffer, &[C::VariablePointersStorageBuffer, C::VariablePointers]),
        ("Storage16BitFeatures.storageBuffer16BitAccess", |it| it.v11.storage_buffer16_bit_access, &[C::StorageBuffer16BitAccess]),
        ("Storage16BitFeatures.uniformAndStorageBuffer16BitAccess", |it| it.v11.uniform_and_storage_buffer16_bit_access, &[C::UniformAndStorageBuffer16BitAccess]),
        ("Storage16BitFeatures.storagePushConstant16", |it| it.v11.storage_push_constant16, &[C::StoragePushConstant16]),

        ("Storage8BitFeatures.storageBuffer8BitAccess", |it| it.v12.storage_buffer8_bit_access, &[C::StorageBuffer8BitAccess]),
        ("Storage8BitFeatures.uniformAndStorageBuffer8BitAccess", |it| it.v12.uniform_and_storage_buffer8_bit_access, &[C::UniformAndStorageBuffer8BitAccess]),
        ("Storage8BitFeatures.storagePushConstant8", |it| it.v12.storage_push_constant8, &[C::StoragePushConstant8]),
        ("Float16Int8Features.shaderFloat16", |it| it.v12.shader_float16, &[C::Float16]),
        ("Float16Int8Features.shaderInt8", |it| it.v12.shader_int8, &[C::Int8]),
        ("ShaderAtomicInt64Features.shaderBufferInt64Atomics", |it| it.v12.shader_buffer_int64_atomics, &[C::Int64Atomics]),
        ("ShaderAtomicInt64Features.shaderSharedInt64Atomics", |it| it.v12.shader_shared_int64_atomics, &[C::Int64Atomics]),
        ("DescriptorIndexingFeatures.runtimeDescriptorArray", |it| it.v12.runtime_descriptor_array, &[C::RuntimeDescriptorArray, C::ShaderNonUniform]),
        ("DescriptorIndexingFeatures.shaderUniformBufferArrayNonUniformIndexing", |it| it.v12.shader_uniform_buffer_array_non_uniform_indexing, &[C::UniformBufferArrayNonUniformIndexing]),
        ("DescriptorIndexingFeatures.shaderSampledImageArrayNonUniformIndexing", |it| it.v12.shader_sampled_image_array_non_uniform_indexing, &[C::SampledImageArrayNonUniformIndexing]),
        ("DescriptorIndexingFeatures.shaderStorageBufferArrayNonUniformIndexing", |it| it.v12.shader_storage_buffer_array_non_uniform_indexing, &[C::StorageBufferArrayNonUniformIndexing]),
        ("DescriptorIndexingFeatures.shaderStorageImageArrayNonUniformIndexing", |it| it.v12.shader_storage_image_array_non_uniform_indexing, &[C::StorageImageArrayNonUniformIndexing]),
        ("ScalarBlockLayoutFeatures.scalarBlockLayout", |it| it.v12.scalar_block_layout, &[]),
        ("UniformBufferStandardLayoutFeatures.uniformBufferStandardLayout", |it| it.v12.uniform_buffer_standard_layout, &[]),
        ("ShaderSubgroupExtendedTypesFeatures.shaderSubgroupExtendedTypes", |it| it.v12.shader_subgroup_extended_types, &[]),
        ("Vulkan12Features.subgroupBroadcastDynamicId", |it| it.v12.subgroup_broadcast_dynamic_id, &[]),
        (BUFFER_ADDRESSES, |it| it.v12.buffer_device_address, &[C::PhysicalStorageBufferAddresses]),
        ("VulkanMemoryModelFeatures.vulkanMemoryModel", |it| it.v12.vulkan_memory_model, &[C::VulkanMemoryModel]),
        ("VulkanMemoryModelFeatures.vulkanMemoryModelDeviceScope", |it| it.v12.vulkan_memory_model_device_scope, &[C::VulkanMemoryModelDeviceScope]),

        ("ShaderDemoteToHelperInvocationFeatures.shaderDemoteToHelperInvocation", |it| it.v13.shader_demote_to_helper_invocation, &[C::DemoteToHelperInvocation]),
        ("ShaderIntegerDotProductFeatures.shaderIntegerDotProduct", |it| it.v13.shader_integer_dot_product,
            &[C::DotProduct, C::DotProductInputAll, C::DotProductInput4x8Bit, C::DotProductInput4x8BitPacked]),
        ("ZeroInitializeWorkgroupMemoryFeatures.shaderZeroInitializeWorkgroupMemory", |it| it.v13.shader_zero_initialize_workgroup_memory, &[]),
        ("Maintenance4Features.maintenance4", |it| it.v13.maintenance4, &[]),
        (FULL_SUBGROUPS[0], |it| it.v13.subgroup_size_control, &[]),
        (FULL_SUBGROUPS[1], |it| it.v13.compute_full_subgroups, &[]),

        ("SubgroupSupportedOperations.basic", |it| operations(it, Group::BASIC), &[C::GroupNonUniform]),
        ("SubgroupSupportedOperations.vote", |it| operations(it, Group::VOTE), &[C::GroupNonUniformVote]),
        ("SubgroupSupportedOperations.arithmetic", |it| operations(it, Group::ARITHMETIC), &[C::GroupNonUniformArithmetic]),
        ("SubgroupSupportedOperations.ballot", |it| operations(it, Group::BALLOT), &[C::GroupNonUniformBallot]),
        ("SubgroupSupportedOperations.shuffle", |it| operations(it, Group::SHUFFLE), &[C::GroupNonUniformShuffle]),
        ("SubgroupSupportedOperations.shuffleRelative", |it| operations(it, Group::SHUFFLE_RELATIVE), &[C::GroupNonUniformShuffleRelative]),
        ("SubgroupSupportedOperations.clustered", |it| operations(it, Group::CLUSTERED), &[C::GroupNonUniformClustered]),
        ("SubgroupSupportedOperations.quad", |it| operations(it, Group::QUAD), &[C::GroupNonUniformQuad]),
        ("SubgroupSupportedStages.vertex", |it| stages(it, Stage::VERTEX) & it.subgroups.quad_operations_in_all_stages, &[]),
        ("SubgroupSupportedStages.fragment", |it| stages(it, Stage::FRAGMENT), &[]),
    ]
};

/// The capabilities that every device has.
#[rustfmt::skip]
const BASIC: &[Capability] = {
    use Capability as C;
    &[C::Matrix, C::Shader, C::Sampled1D, C::Image1D, C::SampledBuffer, C::ImageBuffer, C::ImageQuery, C::DerivativeControl,
      C::StorageImageExtendedFormats, C::DeviceGroup]
};

/// The extensions of SPIR-V that each of Vulkan 1.1, 1.2 and 1.3 took in, without `SPV_`.
#[rustfmt::skip]
const EXTENSIONS: [&[&str]; 3] = [
    &["KHR_variable_pointers", "KHR_shader_draw_parameters", "KHR_16bit_storage", "KHR_storage_buffer_storage_class", "KHR_multiview", "KHR_device_group"],
    &["KHR_8bit_storage", "EXT_descriptor_indexing", "KHR_vulkan_memory_model", "KHR_physical_storage_buffer"],
    &["KHR_non_semantic_info", "KHR_terminate_invocation", "EXT_demote_to_helper_invocation", "KHR_integer_dot_product"],
];

pub(super) fn offered(offer: &Offer) -> BTreeSet<Feature> {
    FEATURES
        .iter()
        .filter(|row| row.1(offer) != 0)
        .map(|row| row.0)
        .collect()
}

pub(super) fn of_capability(capability: Capability) -> Option<Vec<Feature>> {
    let features = Vec::from_iter(
        FEATURES
            .iter()
            .filter(|row| row.2.contains(&capability))
            .map(|row| row.0),
    );
    (!features.is_empty() || BASIC.contains(&capability)).then_some(features)
}

/// The minor version of Vulkan, and the features, that a job needs.
pub(super) fn of_job(job: &Job<'_>) -> Result<(u32, BTreeSet<Feature>), String> {
    let (module, model) = (job.module, job.entry.model);
    let mut minor = [1, 1, 1, 1, 2, 2, 3]
        .get(usize::from(module.version.minor))
        .copied()
        .unwrap_or(u32::MAX);
    for extension in module.extensions.iter().map(ToString::to_string) {
        let has_it = |names: &&[&str]| {
            extension
                .strip_prefix("SPV_")
                .is_some_and(|it| names.contains(&it))
        };
        let position = EXTENSIONS.iter().position(has_it);
        minor = minor.max(
            1 + position.ok_or_else(|| format!("the extension {extension} is not enabled"))? as u32,
        );
    }
    for set in module.imports.iter().map(|it| it.name.to_string()) {
        if set != "GLSL.std.450" && !set.starts_with("NonSemantic.") {
            return Err(format!("no driver need know the instruction set {set}"));
        }
    }
    if job.has_float_atomics() {
        return Err("atomics on floats are not enabled".to_owned());
    }
    let mut features = BTreeSet::new();
    for &capability in &module.capabilities {
        features.extend(
            of_capability(capability)
                .ok_or_else(|| format!("the capability {capability} is not enabled"))?,
        );
    }
    let mut need = |feature: &str, is_needed: bool| {
        let row = FEATURES
            .iter()
            .find(|row| row.0.rsplit('.').next() == Some(feature));
        features.extend(row.filter(|_| is_needed).map(|row| row.0));
    };
    let blocks = module.functions.iter().flat_map(|it| &it.blocks);
    for instruction in blocks
        .flat_map(|it| &it.body)
        .filter(|it| it.op.info().is_some_and(|it| it.class == Class::NonUniform))
    {
        let is_narrow = module.capabilities.iter().any(|it| {
            [
                Capability::Int8,
                Capability::Int16,
                Capability::Int64,
                Capability::Float16,
            ]
            .contains(it)
        });
        need("shaderSubgroupExtendedTypes", is_narrow);
        let is_broadcast = [
            Op::GroupNonUniformBroadcast,
            Op::GroupNonUniformQuadBroadcast,
        ]
        .contains(&instruction.op);
        need(
            "subgroupBroadcastDynamicId",
            is_broadcast && instruction.id_at(2).and_then(|it| job.number(it)).is_none(),
        );
    }
    let writes = job
        .variables()
        .any(|it| may_be_written(job, it.id, it.ty, it.storage));
    need(
        "vertexPipelineStoresAndAtomics",
        writes && model == ExecutionModel::Vertex,
    );
    // The companion of a vertex shader stores its inputs.
    need(
        "fragmentStoresAndAtomics",
        writes && model == ExecutionModel::Fragment || model == ExecutionModel::Vertex,
    );
    need(
        "vertex",
        has_subgroups(module) && model == ExecutionModel::Vertex,
    );
    need(
        "fragment",
        has_subgroups(module) && model == ExecutionModel::Fragment,
    );
    need(
        "shaderZeroInitializeWorkgroupMemory",
        job.all_variables()
            .any(|it| it.storage == StorageClass::Workgroup && it.has_initializer),
    );
    need(
        "maintenance4",
        module
            .modes
            .iter()
            .any(|it| it.mode == ExecutionMode::LocalSizeId),
    );
    need("scalarBlockLayout", job.needs_scalar_layout);
    need("uniformBufferStandardLayout", job.needs_standard_layout);
    Ok((minor, features))
}

/// Whether a variable is a storage buffer or a storage image that does not promise to be only read.
fn may_be_written(job: &Job<'_>, variable: Id, ty: Id, storage: StorageClass) -> bool {
    let is_fixed = |target: Target| job.module.decorations.has(target, Decoration::NonWritable);
    match job.ty(ty) {
        _ if is_fixed(variable.into()) => false,
        Some(&(Type::Array { element, .. } | Type::RuntimeArray { element }))
            if job
                .ty(element)
                .is_some_and(|it| !matches!(it, Type::Array { .. })) =>
        {
            may_be_written(job, variable, element, storage)
        }
        Some(Type::Image(image)) => image.sampled == 2,
        Some(Type::Struct { members })
            if storage == StorageClass::StorageBuffer
                || job.module.decorations.has(ty, Decoration::BufferBlock) =>
        {
            !(0..members.len() as u32).all(|it| is_fixed(Target::member(ty, it)))
        }
        _ => false,
    }
}

/// Whether specialization can change the size of the workgroup or of an array.
pub(super) fn has_open_sizes(job: &Job<'_>) -> bool {
    let module = job.module;
    module
        .modes
        .iter()
        .any(|it| it.mode == ExecutionMode::LocalSizeId)
        || module.globals.iter().any(|it| match it.declaration {
            Declaration::Type {
                ty: Type::Array { length, .. },
                ..
            } => job.number(length).is_none(),
            Declaration::Constant { id, .. } => {
                module.decorations.word(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize.0)
            }
            _ => false,
        })
}

impl Gpu {
    pub(super) fn check_needs(&self, job: &Job<'_>) -> Result<(), String> {
        let (minor, features) = of_job(job)?;
        if let Some(feature) = features.difference(&self.features).next() {
            return Err(format!("the device lacks {feature}"));
        }
        (minor <= self.minor)
            .then_some(())
            .ok_or_else(|| format!("it needs a later Vulkan than 1.{}", self.minor))
    }

    pub(super) fn check_limits(&self, job: &Job<'_>, plan: &Plan) -> Result<(), String> {
        use vk::DescriptorType as D;
        let (limits, size) = (&self.limits, job.interface.workgroup_size);
        let count = |types: &[D]| {
            plan.bindings
                .iter()
                .filter(|it| types.contains(&it.ty))
                .map(|it| u64::from(it.count))
                .sum::<u64>()
        };
        let slots = || {
            job.interface
                .varyings
                .iter()
                .flat_map(|it| &it.scalars)
                .map(|it| it.0)
        };
        let passed = slots().filter_map(|slot| match (slot, job.entry.model) {
            (Slot::Input(location), ExecutionModel::Fragment)
            | (Slot::Output { location, .. }, ExecutionModel::Vertex) => {
                Some(u64::from(location) + 1)
            }
            _ => None,
        });
        // Built-ins take components too.
        let components = 4 * passed.max().unwrap_or(0) + 16;
        let shared = job
            .workgroup_bytes()
            .ok_or("specialization decides how much workgroup memory it takes")?;
        #[rustfmt::skip]
        let rows = [
            ("maxBoundDescriptorSets", plan.set_count().into(), limits.max_bound_descriptor_sets),
            ("maxPushConstantsSize", plan.push_bytes as u64, limits.max_push_constants_size),
            ("maxPerStageDescriptorStorageBuffers", count(&[D::STORAGE_BUFFER]), limits.max_per_stage_descriptor_storage_buffers),
            ("maxPerStageDescriptorUniformBuffers", count(&[D::UNIFORM_BUFFER]), limits.max_per_stage_descriptor_uniform_buffers),
            ("maxPerStageDescriptorSamplers", count(&[D::SAMPLER, D::COMBINED_IMAGE_SAMPLER]), limits.max_per_stage_descriptor_samplers),
            ("maxPerStageDescriptorSampledImages", count(&[D::SAMPLED_IMAGE, D::COMBINED_IMAGE_SAMPLER, D::UNIFORM_TEXEL_BUFFER]), limits.max_per_stage_descriptor_sampled_images),
            ("maxPerStageDescriptorStorageImages", count(&[D::STORAGE_IMAGE, D::STORAGE_TEXEL_BUFFER]), limits.max_per_stage_descriptor_storage_images),
            ("maxPerStageResources", plan.bindings.iter().map(|it| u64::from(it.count)).sum::<u64>() + plan.attachments.len() as u64, limits.max_per_stage_resources),
            ("maxComputeWorkGroupInvocations", size.iter().product::<u32>().into(), limits.max_compute_work_group_invocations),
            ("maxComputeWorkGroupSize", size[0].into(), limits.max_compute_work_group_size[0]),
            ("maxComputeWorkGroupSize", size[1].into(), limits.max_compute_work_group_size[1]),
            ("maxComputeWorkGroupSize", size[2].into(), limits.max_compute_work_group_size[2]),
            ("maxComputeSharedMemorySize", shared, limits.max_compute_shared_memory_size),
            ("maxVertexInputAttributes", plan.attributes.iter().map(|it| u64::from(it.location) + 1).max().unwrap_or(0), limits.max_vertex_input_attributes),
            ("maxVertexOutputComponents", components, limits.max_vertex_output_components),
            ("maxFragmentInputComponents", components, limits.max_fragment_input_components),
            ("maxColorAttachments", plan.attachments.len() as u64, limits.max_color_attachments.min(limits.max_fragment_output_attachments)),
            ("maxFragmentCombinedOutputResources", match plan.stage == vk::ShaderStageFlags::FRAGMENT {
                true => count(&[D::STORAGE_BUFFER, D::STORAGE_IMAGE, D::STORAGE_TEXEL_BUFFER]) + plan.attachments.len() as u64,
                false => 0,
            }, limits.max_fragment_combined_output_resources),
        ];
        let past = rows
            .iter()
            .find(|(_, wanted, limit)| *wanted > u64::from(*limit));
        past.map_or(Ok(()), |(name, _, limit)| {
            Err(format!(
                "it needs more than the device's {name}, which is {limit}"
            ))
        })
    }
}
