//! One dispatch or draw: lays the slots out in the host's buffer, records the commands, and reads back.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use ash::vk;
use spvtrip_interp::{Inputs, Slot};

use super::called;
use super::open::ALIGNMENT;
use super::pipeline::{Objects, owned};
use super::plan::{Format, VECTOR_BYTES};
use crate::{Addresses, Buffers, Failure};

/// A GPU that has not run one short workgroup by then is taken to be lost. A device on the CPU gets as
/// long as the caller gives it, since it compiles in that time, and ends with the process.
const GPU_TIME: Duration = Duration::from_secs(5);

const COLOUR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const GENERAL: vk::ImageLayout = vk::ImageLayout::GENERAL;
const WHOLE_IMAGE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: COLOUR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// What all launches of a job share.
pub(super) struct Resources {
    sets: Vec<vk::DescriptorSet>,
    /// The bound images and the attachments.
    images: BTreeMap<Slot, Image>,
    framebuffer: vk::Framebuffer,
}

struct Image {
    handle: vk::Image,
    view: vk::ImageView,
    format: Format,
    extent: vk::Extent3D,
}

/// Where each slot of a launch is in the host's buffer.
struct Places {
    slots: BTreeMap<Slot, Range<usize>>,
    attributes: usize,
}

impl Objects<'_> {
    fn image(
        &mut self,
        format: Format,
        [width, height]: [u32; 2],
        usage: vk::ImageUsageFlags,
    ) -> Result<Image, Failure> {
        let (device, extent) = (
            &self.gpu.device,
            vk::Extent3D {
                width,
                height,
                depth: 1,
            },
        );
        let info = (vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format.vulkan()))
        .extent(extent)
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(usage | vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST);
        let handle = owned!(self, "vkCreateImage", create_image, destroy_image, info);
        // SAFETY: the memory is made for the image, and is freed once the queue is idle.
        unsafe {
            let memory = self.gpu.allocate(
                device.get_image_memory_requirements(handle),
                Default::default(),
                Default::default(),
            )?;
            self.endings
                .push(Box::new(move |device| device.free_memory(memory, None)));
            called(
                "vkBindImageMemory",
                device.bind_image_memory(handle, memory, 0),
            )?;
        }
        let info = (vk::ImageViewCreateInfo::default()
            .image(handle)
            .view_type(vk::ImageViewType::TYPE_2D))
        .format(format.vulkan())
        .subresource_range(WHOLE_IMAGE);
        let view = owned!(
            self,
            "vkCreateImageView",
            create_image_view,
            destroy_image_view,
            info
        );
        Ok(Image {
            handle,
            view,
            format,
            extent,
        })
    }

    fn make_resources(&mut self, [width, height, _]: [u32; 3]) -> Result<Resources, Failure> {
        let (plan, mut images, mut views) = (self.plan, BTreeMap::new(), Vec::new());
        for (binding, format) in plan.bindings.iter().filter_map(|it| Some((it, it.format?))) {
            let is_storage = binding.ty == vk::DescriptorType::STORAGE_IMAGE;
            let usage = if is_storage {
                vk::ImageUsageFlags::STORAGE
            } else {
                vk::ImageUsageFlags::SAMPLED
            };
            for slot in binding.slots().flatten() {
                images.insert(slot, self.image(format, [width, height], usage)?);
            }
        }
        for (location, format) in (0..)
            .zip(&plan.attachments)
            .filter_map(|(location, it)| Some((location, (*it)?)))
        {
            let image = self.image(format, [1, 1], vk::ImageUsageFlags::COLOR_ATTACHMENT)?;
            views.push(image.view);
            images.insert(Slot::Output { location, index: 0 }, image);
        }
        let mut resources = Resources {
            sets: Vec::new(),
            images,
            framebuffer: vk::Framebuffer::null(),
        };
        if plan.companion.is_some() {
            let info = vk::FramebufferCreateInfo::default()
                .render_pass(self.pass)
                .attachments(&views)
                .width(1)
                .height(1)
                .layers(1);
            resources.framebuffer = owned!(
                self,
                "vkCreateFramebuffer",
                create_framebuffer,
                destroy_framebuffer,
                info
            );
        }
        if !plan.bindings.is_empty() {
            let sizes = Vec::from_iter(plan.bindings.iter().map(|it| vk::DescriptorPoolSize {
                ty: it.ty,
                descriptor_count: it.count,
            }));
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(plan.set_count())
                .pool_sizes(&sizes);
            let pool = owned!(
                self,
                "vkCreateDescriptorPool",
                create_descriptor_pool,
                destroy_descriptor_pool,
                info
            );
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&self.set_layouts);
            // SAFETY: the pool was sized for these layouts.
            resources.sets = called("vkAllocateDescriptorSets", unsafe {
                self.gpu.device.allocate_descriptor_sets(&info)
            })?;
        }
        Ok(resources)
    }

    pub(super) fn launch(
        &mut self,
        pipeline: vk::Pipeline,
        inputs: &Inputs,
    ) -> Result<Buffers, Failure> {
        let resources = match self.resources.take() {
            Some(resources) => resources,
            None => self.make_resources(inputs.image_extent)?,
        };
        let host = self.gpu.host;
        // SAFETY: the queue is idle, so nothing else uses the mapping.
        let places = self.upload(unsafe { &mut *host }, inputs, &resources);
        self.describe(&places, &resources);
        self.record(pipeline, inputs, &places, &resources)?;
        self.submit()?;
        // SAFETY: the queue is idle again, and the last barrier has made its writes visible.
        let buffers = self.download(unsafe { &*host }, inputs, &places, &resources);
        self.resources = Some(resources);
        Ok(buffers)
    }

    fn upload(&self, host: &mut [u8], inputs: &Inputs, resources: &Resources) -> Places {
        let mut slots = BTreeMap::new();
        let addressed = self.gpu.addressed..self.gpu.addressed + Addresses::BYTES as usize;
        let mut end = addressed.end;
        if !inputs.device_words.is_empty() {
            let bytes = (inputs.device_base..).map(|it| inputs.device_byte(it).unwrap_or_default());
            host[addressed.clone()]
                .iter_mut()
                .zip(bytes)
                .for_each(|(old, new)| *old = new);
            slots.insert(Slot::Addressed, addressed);
        }
        let mut put = |bytes: &[u8]| {
            let start = end.next_multiple_of(ALIGNMENT);
            end = start + bytes.len();
            host[start..end].copy_from_slice(bytes);
            start..end
        };
        for (slot, bytes) in &inputs.buffers {
            let packed = resources.images.get(slot).map(|it| it.format.pack(bytes));
            slots.insert(*slot, put(packed.as_ref().unwrap_or(bytes)));
        }
        let drawn = resources.images.keys().filter(|it| it.is_output());
        slots.extend(drawn.map(|&it| (it, put(&[0; VECTOR_BYTES]))));
        slots.extend(
            self.plan
                .capture()
                .map(|it| (it, put(&vec![0; self.plan.capture_bytes()]))),
        );
        let attributes = Vec::from_iter(
            self.plan
                .attributes
                .iter()
                .flat_map(|it| &inputs.buffers[&it.slot])
                .copied(),
        );
        Places {
            attributes: put(&attributes).start,
            slots,
        }
    }

    fn describe(&self, places: &Places, resources: &Resources) {
        let gpu = self.gpu;
        for binding in &self.plan.bindings {
            for (index, slot) in (0..).zip(binding.slots()) {
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(resources.sets[binding.set as usize])
                    .dst_binding(binding.binding)
                    .dst_array_element(index)
                    .descriptor_type(binding.ty);
                let place = slot
                    .and_then(|it| places.slots.get(&it))
                    .cloned()
                    .unwrap_or_default();
                let buffer = [vk::DescriptorBufferInfo {
                    buffer: gpu.buffer,
                    offset: place.start as u64,
                    range: place.len() as u64,
                }];
                let image_view = slot
                    .and_then(|it| resources.images.get(&it))
                    .map_or(vk::ImageView::null(), |it| it.view);
                let image = [vk::DescriptorImageInfo {
                    sampler: gpu.sampler,
                    image_view,
                    image_layout: GENERAL,
                }];
                let write = match slot {
                    Some(Slot::Buffer { .. }) => write.buffer_info(&buffer),
                    _ => write.image_info(&image),
                };
                // SAFETY: the set is not in use, and the info is of the binding's type.
                unsafe { gpu.device.update_descriptor_sets(&[write], &[]) };
            }
        }
    }

    /// Orders all that comes before with all that follows, the host's reads too.
    fn barrier(&self, images: &[vk::ImageMemoryBarrier<'_>]) {
        use {vk::AccessFlags as A, vk::PipelineStageFlags as S};
        let memory = vk::MemoryBarrier::default()
            .src_access_mask(A::MEMORY_WRITE)
            .dst_access_mask(A::MEMORY_READ | A::MEMORY_WRITE | A::HOST_READ);
        // SAFETY: the command buffer is recording, outside a render pass.
        unsafe {
            (self.gpu.device).cmd_pipeline_barrier(
                self.gpu.commands,
                S::ALL_COMMANDS,
                S::ALL_COMMANDS | S::HOST,
                Default::default(),
                &[memory],
                &[],
                images,
            )
        };
    }

    fn record(
        &self,
        pipeline: vk::Pipeline,
        inputs: &Inputs,
        places: &Places,
        resources: &Resources,
    ) -> Result<(), Failure> {
        let (gpu, plan) = (self.gpu, self.plan);
        let (device, commands) = (&gpu.device, gpu.commands);
        let point = if plan.companion.is_some() {
            vk::PipelineBindPoint::GRAPHICS
        } else {
            vk::PipelineBindPoint::COMPUTE
        };
        let region = |slot, image: &Image| {
            let layers = vk::ImageSubresourceLayers::default()
                .aspect_mask(COLOUR)
                .layer_count(1);
            [vk::BufferImageCopy::default()
                .buffer_offset(places.slots[slot].start as u64)
                .image_subresource(layers)
                .image_extent(image.extent)]
        };
        let fresh = |it: &Image| {
            (vk::ImageMemoryBarrier::default()
                .image(it.handle)
                .new_layout(GENERAL)
                .subresource_range(WHOLE_IMAGE))
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
        };
        // SAFETY: all handles are this job's, and every place lies in the host's buffer. The caller
        // vouches for what the shader does.
        unsafe {
            called(
                "vkResetCommandPool",
                device.reset_command_pool(gpu.pool, Default::default()),
            )?;
            called(
                "vkBeginCommandBuffer",
                device.begin_command_buffer(commands, &Default::default()),
            )?;
            self.barrier(&Vec::from_iter(resources.images.values().map(fresh)));
            for (slot, image) in resources.images.iter().filter(|it| !it.0.is_output()) {
                device.cmd_copy_buffer_to_image(
                    commands,
                    gpu.buffer,
                    image.handle,
                    GENERAL,
                    &region(slot, image),
                );
            }
            self.barrier(&[]);
            device.cmd_bind_pipeline(commands, point, pipeline);
            if !resources.sets.is_empty() {
                device.cmd_bind_descriptor_sets(
                    commands,
                    point,
                    self.layout,
                    0,
                    &resources.sets,
                    &[],
                );
            }
            if let Some(bytes) = inputs
                .buffers
                .get(&Slot::PushConstants)
                .filter(|_| plan.push_bytes > 0)
            {
                device.cmd_push_constants(
                    commands,
                    self.layout,
                    plan.stage,
                    0,
                    &bytes[..plan.push_bytes],
                );
            }
            if plan.companion.is_some() {
                let zeros = vec![vk::ClearValue::default(); plan.attachments.len()];
                let pixel = vk::Extent2D {
                    width: 1,
                    height: 1,
                }
                .into();
                let info = vk::RenderPassBeginInfo::default()
                    .render_pass(self.pass)
                    .framebuffer(resources.framebuffer)
                    .render_area(pixel)
                    .clear_values(&zeros);
                device.cmd_bind_vertex_buffers(
                    commands,
                    0,
                    &[gpu.buffer],
                    &[places.attributes as u64],
                );
                device.cmd_begin_render_pass(commands, &info, vk::SubpassContents::INLINE);
                device.cmd_draw(commands, 1, 1, 0, 0);
                device.cmd_end_render_pass(commands);
            } else {
                device.cmd_dispatch(commands, 1, 1, 1);
            }
            self.barrier(&[]);
            for (slot, image) in &resources.images {
                device.cmd_copy_image_to_buffer(
                    commands,
                    image.handle,
                    GENERAL,
                    gpu.buffer,
                    &region(slot, image),
                );
            }
            self.barrier(&[]);
            called("vkEndCommandBuffer", device.end_command_buffer(commands))
        }
    }

    fn submit(&self) -> Result<(), Failure> {
        let gpu = self.gpu;
        let limit = if gpu.is_cpu {
            u64::MAX
        } else {
            GPU_TIME.as_nanos() as u64
        };
        // SAFETY: the commands are recorded, and the fence is not in use.
        unsafe {
            called("vkResetFences", gpu.device.reset_fences(&[gpu.fence]))?;
            called(
                "vkQueueSubmit",
                gpu.device.queue_submit(
                    gpu.queue,
                    &[vk::SubmitInfo::default().command_buffers(&[gpu.commands])],
                    gpu.fence,
                ),
            )?;
            match gpu.device.wait_for_fences(&[gpu.fence], true, limit) {
                Err(vk::Result::TIMEOUT) => Err(Failure::Lost(format!(
                    "the device has not finished one workgroup in {GPU_TIME:?}"
                ))),
                waited => called("vkWaitForFences", waited),
            }
        }
    }

    fn download(
        &self,
        host: &[u8],
        inputs: &Inputs,
        places: &Places,
        resources: &Resources,
    ) -> Buffers {
        let mut buffers = Buffers::from_iter(
            places
                .slots
                .iter()
                .map(|(&slot, place)| (slot, host[place.clone()].to_vec())),
        );
        for (slot, image) in resources.images.iter().filter(|it| !it.0.is_output()) {
            let mut texels = inputs.buffers[slot].clone();
            for (old, new) in texels
                .chunks_mut(VECTOR_BYTES)
                .zip(buffers[slot].chunks(4 * image.format.components))
            {
                old[..new.len()].copy_from_slice(new);
            }
            buffers.insert(*slot, texels);
        }
        // A point that was not drawn has no outputs.
        if let Some(captured) = self
            .plan
            .capture()
            .and_then(|it| buffers.remove(&it))
            .filter(|it| it.ends_with(&[1, 0, 0, 0]))
        {
            buffers.extend(
                self.plan
                    .captured
                    .iter()
                    .copied()
                    .zip(captured.chunks(VECTOR_BYTES).map(<[u8]>::to_vec)),
            );
        }
        buffers
    }
}
