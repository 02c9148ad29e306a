//! The objects that one job needs, and its pipelines.

use std::collections::BTreeMap;
use std::ffi::CString;

use ash::vk;
use spvtrip_codec::Type;
use spvtrip_interp::has_subgroups;

use super::launch::Resources;
use super::plan::{Plan, VECTOR_BYTES};
use super::{Gpu, called};
use crate::{Failure, Job};

/// Creates an object with `create`, and has `destroy` called on it when the job's objects are dropped.
macro_rules! owned {
    ($objects:expr, $name:literal, $create:ident, $destroy:ident, $info:expr) => {{
        // SAFETY: the info names only objects of this job, which are destroyed later than this one.
        let handle =
            $crate::vulkan::called($name, unsafe { $objects.gpu.device.$create(&$info, None) })?;
        // SAFETY: the queue is idle by then.
        $objects.endings.push(Box::new(move |device| unsafe {
            device.$destroy(handle, None)
        }));
        handle
    }};
}
pub(super) use owned;

type Ending = Box<dyn FnOnce(&ash::Device)>;

pub(super) struct Objects<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) job: &'a Job<'a>,
    pub(super) plan: &'a Plan,
    is_launched: bool,
    pub(super) set_layouts: Vec<vk::DescriptorSetLayout>,
    pub(super) layout: vk::PipelineLayout,
    /// The job's module, and its companion if it has one.
    shaders: Vec<vk::ShaderModule>,
    pub(super) pass: vk::RenderPass,
    /// They are made for the first launch.
    pub(super) resources: Option<Resources>,
    pub(super) endings: Vec<Ending>,
}

impl Drop for Objects<'_> {
    fn drop(&mut self) {
        self.endings
            .drain(..)
            .rev()
            .for_each(|end| end(&self.gpu.device));
    }
}

impl Gpu {
    pub(super) fn prepare<'a>(
        &'a self,
        job: &'a Job<'a>,
        plan: &'a Plan,
        is_launched: bool,
    ) -> Result<Objects<'a>, Failure> {
        let (set_layouts, shaders, layout, pass) = Default::default();
        let mut it = Objects {
            gpu: self,
            job,
            plan,
            is_launched,
            set_layouts,
            layout,
            shaders,
            pass,
            resources: None,
            endings: Vec::new(),
        };
        for set in 0..plan.set_count() {
            let bindings =
                Vec::from_iter(plan.bindings.iter().filter(|it| it.set == set).map(|it| {
                    let is_capture =
                        plan.capture().is_some() && it.slots().next() == Some(plan.capture());
                    let stage = if is_capture {
                        vk::ShaderStageFlags::FRAGMENT
                    } else {
                        plan.stage
                    };
                    vk::DescriptorSetLayoutBinding::default()
                        .binding(it.binding)
                        .descriptor_type(it.ty)
                        .descriptor_count(it.count)
                        .stage_flags(stage)
                }));
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let layout = owned!(
                it,
                "vkCreateDescriptorSetLayout",
                create_descriptor_set_layout,
                destroy_descriptor_set_layout,
                info
            );
            it.set_layouts.push(layout);
        }
        let ranges = [vk::PushConstantRange::default()
            .stage_flags(plan.stage)
            .size(plan.push_bytes as u32)];
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&it.set_layouts)
            .push_constant_ranges(&ranges[..plan.push_bytes.min(1)]);
        it.layout = owned!(
            it,
            "vkCreatePipelineLayout",
            create_pipeline_layout,
            destroy_pipeline_layout,
            info
        );
        for code in [job.words].into_iter().chain(plan.companion.as_deref()) {
            let shader = owned!(
                it,
                "vkCreateShaderModule",
                create_shader_module,
                destroy_shader_module,
                vk::ShaderModuleCreateInfo::default().code(code)
            );
            it.shaders.push(shader);
        }
        if plan.companion.is_some() {
            it.pass = it.render_pass()?;
        }
        Ok(it)
    }
}

/// The size in bytes of the specialization constant with this `SpecId`.
pub(super) fn constant_bytes(job: &Job<'_>, spec_id: u32) -> usize {
    match job.specialized_type(spec_id) {
        Some(Type::Int { width, .. } | Type::Float { width, .. }) => *width as usize / 8,
        _ => size_of::<vk::Bool32>(),
    }
}

impl Objects<'_> {
    fn render_pass(&mut self) -> Result<vk::RenderPass, Failure> {
        let (mut attachments, mut references) = (Vec::new(), Vec::new());
        for format in &self.plan.attachments {
            let attachment = format.map_or(vk::ATTACHMENT_UNUSED, |_| attachments.len() as u32);
            references.push(vk::AttachmentReference {
                attachment,
                layout: vk::ImageLayout::GENERAL,
            });
            attachments.extend(format.map(|format| {
                (vk::AttachmentDescription::default()
                    .format(format.vulkan())
                    .samples(vk::SampleCountFlags::TYPE_1))
                .load_op(vk::AttachmentLoadOp::CLEAR)
                .initial_layout(vk::ImageLayout::GENERAL)
                .final_layout(vk::ImageLayout::GENERAL)
            }));
        }
        let subpasses = [vk::SubpassDescription::default().color_attachments(&references)];
        let info = vk::RenderPassCreateInfo::default()
            .attachments(&attachments)
            .subpasses(&subpasses);
        Ok(owned!(
            self,
            "vkCreateRenderPass",
            create_render_pass,
            destroy_render_pass,
            info
        ))
    }

    pub(super) fn pipeline(
        &mut self,
        specialization: &BTreeMap<u32, u64>,
    ) -> Result<vk::Pipeline, Failure> {
        let (gpu, job) = (self.gpu, self.job);
        let data = Vec::from_iter(specialization.values().flat_map(|it| it.to_le_bytes()));
        let entries = (0..).step_by(8).zip(specialization.keys());
        let entries =
            Vec::from_iter(
                entries.map(|(offset, &constant_id)| vk::SpecializationMapEntry {
                    constant_id,
                    offset,
                    size: constant_bytes(job, constant_id),
                }),
            );
        let constants = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(&data);
        let name =
            CString::new(job.entry.name.as_bytes()).expect("a literal string has no zero in it");
        let mut stage = (vk::PipelineShaderStageCreateInfo::default()
            .stage(self.plan.stage)
            .module(self.shaders[0]))
        .name(&name)
        .specialization_info(&constants);
        let pipeline = match self.shaders.get(1) {
            Some(&companion) => self.graphics_pipeline(stage, companion)?,
            None => {
                let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
                let fits = |size: &u32| {
                    self.is_launched
                        && has_subgroups(job.module)
                        && job.interface.workgroup_size[0].is_multiple_of(*size)
                };
                if let Some(size) = gpu.conditions.subgroup_size.filter(fits) {
                    (stage.flags, required.required_subgroup_size) = (
                        vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS,
                        size,
                    );
                    if gpu.takes_subgroup_size {
                        stage = stage.push_next(&mut required);
                    }
                }
                let info = vk::ComputePipelineCreateInfo::default()
                    .stage(stage)
                    .layout(self.layout);
                // SAFETY: the layout was made for this shader, which the device has all the features for.
                let made = unsafe {
                    gpu.device
                        .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
                };
                called("vkCreateComputePipelines", made.map_err(|it| it.1))?[0]
            }
        };
        // SAFETY: the queue is idle by then.
        self.endings.push(Box::new(move |device| unsafe {
            device.destroy_pipeline(pipeline, None)
        }));
        Ok(pipeline)
    }

    fn graphics_pipeline(
        &self,
        own: vk::PipelineShaderStageCreateInfo<'_>,
        companion: vk::ShaderModule,
    ) -> Result<vk::Pipeline, Failure> {
        use vk::ShaderStageFlags as S;
        let plan = self.plan;
        let stages = [
            own,
            vk::PipelineShaderStageCreateInfo::default()
                .stage((S::VERTEX | S::FRAGMENT) ^ plan.stage)
                .module(companion)
                .name(c"main"),
        ];
        let offsets = (0..).step_by(VECTOR_BYTES).zip(&plan.attributes);
        let attributes =
            Vec::from_iter(
                offsets.map(|(offset, it)| vk::VertexInputAttributeDescription {
                    location: it.location,
                    binding: 0,
                    format: it.format.vulkan(),
                    offset,
                }),
            );
        let bindings = [vk::VertexInputBindingDescription::default()
            .stride((VECTOR_BYTES * attributes.len()) as u32)];
        let input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings[..attributes.len().min(1)])
            .vertex_attribute_descriptions(&attributes);
        // Only a shader that writes PointSize may draw points.
        let topology = match self.is_launched || plan.stage == S::FRAGMENT {
            true => vk::PrimitiveTopology::POINT_LIST,
            false => vk::PrimitiveTopology::TRIANGLE_LIST,
        };
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(topology);
        let viewports = [vk::Viewport::default()
            .width(1.0)
            .height(1.0)
            .max_depth(1.0)];
        let scissors = [vk::Extent2D {
            width: 1,
            height: 1,
        }
        .into()];
        let viewport = vk::PipelineViewportStateCreateInfo::default()
            .viewports(&viewports)
            .scissors(&scissors);
        let rasterization = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let writes = vec![
            vk::PipelineColorBlendAttachmentState::default()
                .color_write_mask(vk::ColorComponentFlags::RGBA);
            plan.attachments.len()
        ];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&writes);
        let info = (vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&input))
        .input_assembly_state(&assembly)
        .viewport_state(&viewport)
        .rasterization_state(&rasterization)
        .multisample_state(&samples)
        .color_blend_state(&blend)
        .layout(self.layout)
        .render_pass(self.pass);
        // SAFETY: the layout, the pass and the companion were made for this shader.
        let made = unsafe {
            self.gpu
                .device
                .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
        };
        Ok(called("vkCreateGraphicsPipelines", made.map_err(|it| it.1))?[0])
    }
}
