//! Dispatches one workgroup of a compute shader through Vulkan.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::CString;

use ash::{Device, Entry, vk};
use spvtrip_codec::spec::{Decoration, StorageClass};
use spvtrip_codec::{Declaration, Module, Type, serialize};
use spvtrip_interp::{Inputs, Slot};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A device that lasts until the process ends.
pub(super) struct Driver {
    _loader: Entry,
    device: Device,
    commands: vk::CommandPool,
}

struct Buffer {
    slot: Slot,
    set: u32,
    layout: vk::DescriptorSetLayoutBinding<'static>,
    handle: vk::Buffer,
    memory: vk::DeviceMemory,
    bytes: *mut [u8],
}

impl Driver {
    /// Opens lavapipe with every feature that it has, except robust buffer access.
    pub(super) fn open() -> Result<Self> {
        // SAFETY: each call gets handles that the calls before it made, and structs that outlive it.
        unsafe {
            let loader = Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
            let instance = loader.create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                None,
            )?;
            let is_lavapipe = |&device: &vk::PhysicalDevice| {
                let properties = instance.get_physical_device_properties(device);
                properties
                    .device_name_as_c_str()
                    .is_ok_and(|name| name.to_bytes().starts_with(b"llvmpipe"))
            };
            let physical = instance
                .enumerate_physical_devices()?
                .into_iter()
                .find(is_lavapipe)
                .ok_or("no llvmpipe device")?;

            let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
            let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
            let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
            let mut features = vk::PhysicalDeviceFeatures2::default()
                .push_next(&mut v11)
                .push_next(&mut v12)
                .push_next(&mut v13);
            instance.get_physical_device_features2(physical, &mut features);
            features.features.robust_buffer_access = vk::FALSE;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .push_next(&mut features);
            let device = instance.create_device(physical, &info, None)?;
            let commands = device.create_command_pool(&Default::default(), None)?;
            Ok(Self {
                _loader: loader,
                device,
                commands,
            })
        }
    }

    /// The contents of each buffer after a dispatch. The shader must be valid and defined on `inputs`.
    pub(super) fn run(&self, module: &Module, inputs: &Inputs) -> Result<BTreeMap<Slot, Vec<u8>>> {
        const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;
        const POINT: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;
        let device = &self.device;
        let buffers = inputs
            .buffers
            .iter()
            .filter_map(|(&slot, bytes)| match slot {
                Slot::Buffer { set, binding } => {
                    Some(self.upload(set, binding, descriptor_type(module, set, binding), bytes))
                }
                _ => None,
            });
        let buffers: Vec<_> = buffers.collect::<Result<_>>()?;
        let mut push = inputs
            .buffers
            .get(&Slot::PushConstants)
            .cloned()
            .unwrap_or_default();
        push.resize(push.len().max(4), 0);

        // SAFETY: as in `open`. The queue is idle before the buffers are read and anything is destroyed.
        unsafe {
            let set_layout = |set| {
                let bindings = Vec::from_iter(
                    buffers
                        .iter()
                        .filter(|buffer| buffer.set == set)
                        .map(|buffer| buffer.layout),
                );
                device.create_descriptor_set_layout(
                    &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                    None,
                )
            };
            let last_set = buffers.iter().map(|buffer| buffer.set).max().unwrap_or(0);
            let set_layouts = (0..=last_set)
                .map(set_layout)
                .collect::<std::result::Result<Vec<_>, _>>()?;
            let ranges = [vk::PushConstantRange::default()
                .stage_flags(STAGE)
                .size(push.len() as u32)];
            let info = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&set_layouts)
                .push_constant_ranges(&ranges);
            let layout = device.create_pipeline_layout(&info, None)?;

            let (words, name) = (
                serialize(module),
                CString::new(module.entry_points[0].name.as_bytes())?,
            );
            let shader = device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(&words), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(STAGE)
                .module(shader)
                .name(&name);
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(layout);
            let pipeline = device
                .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
                .map_err(|(_, error)| error)?[0];

            let sizes = [
                vk::DescriptorType::STORAGE_BUFFER,
                vk::DescriptorType::UNIFORM_BUFFER,
            ]
            .map(|ty| vk::DescriptorPoolSize {
                ty,
                descriptor_count: 1 + buffers.len() as u32,
            });
            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(last_set + 1)
                .pool_sizes(&sizes);
            let pool = device.create_descriptor_pool(&info, None)?;
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(pool)
                .set_layouts(&set_layouts);
            let sets = device.allocate_descriptor_sets(&info)?;
            for buffer in &buffers {
                let whole = [vk::DescriptorBufferInfo {
                    buffer: buffer.handle,
                    offset: 0,
                    range: vk::WHOLE_SIZE,
                }];
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(sets[buffer.set as usize])
                    .dst_binding(buffer.layout.binding);
                device.update_descriptor_sets(
                    &[write
                        .descriptor_type(buffer.layout.descriptor_type)
                        .buffer_info(&whole)],
                    &[],
                );
            }

            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(self.commands)
                .command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info)?;
            device.begin_command_buffer(commands[0], &Default::default())?;
            device.cmd_bind_pipeline(commands[0], POINT, pipeline);
            device.cmd_bind_descriptor_sets(commands[0], POINT, layout, 0, &sets, &[]);
            device.cmd_push_constants(commands[0], layout, STAGE, 0, &push);
            device.cmd_dispatch(commands[0], 1, 1, 1);
            device.end_command_buffer(commands[0])?;
            let queue = device.get_device_queue(0, 0);
            device.queue_submit(
                queue,
                &[vk::SubmitInfo::default().command_buffers(&commands)],
                vk::Fence::null(),
            )?;
            device.queue_wait_idle(queue)?;
            let results = buffers
                .iter()
                .map(|buffer| (buffer.slot, (*buffer.bytes).to_vec()))
                .collect();

            device.free_command_buffers(self.commands, &commands);
            device.destroy_descriptor_pool(pool, None);
            device.destroy_pipeline(pipeline, None);
            device.destroy_shader_module(shader, None);
            device.destroy_pipeline_layout(layout, None);
            set_layouts
                .into_iter()
                .for_each(|layout| device.destroy_descriptor_set_layout(layout, None));
            for buffer in buffers {
                device.destroy_buffer(buffer.handle, None);
                device.free_memory(buffer.memory, None);
            }
            Ok(results)
        }
    }

    fn upload(
        &self,
        set: u32,
        binding: u32,
        ty: vk::DescriptorType,
        contents: &[u8],
    ) -> Result<Buffer> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER;
        let layout = vk::DescriptorSetLayoutBinding::default()
            .binding(binding)
            .descriptor_type(ty);
        let layout = layout
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE);
        let device = &self.device;
        // SAFETY: lavapipe's one memory type is visible to the host and coherent, and the mapping
        // is at least as large as the buffer.
        unsafe {
            let info = vk::BufferCreateInfo::default()
                .size(contents.len().max(4) as u64)
                .usage(usage);
            let handle = device.create_buffer(&info, None)?;
            let size = device.get_buffer_memory_requirements(handle).size;
            let memory = device.allocate_memory(
                &vk::MemoryAllocateInfo::default().allocation_size(size),
                None,
            )?;
            device.bind_buffer_memory(handle, memory, 0)?;
            let start = device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?;
            let bytes = std::ptr::slice_from_raw_parts_mut(start.cast::<u8>(), contents.len());
            (*bytes).copy_from_slice(contents);
            Ok(Buffer {
                slot: Slot::Buffer { set, binding },
                set,
                layout,
                handle,
                memory,
                bytes,
            })
        }
    }
}

fn descriptor_type(module: &Module, set: u32, binding: u32) -> vk::DescriptorType {
    let declarations = || module.globals.iter().map(|global| &global.declaration);
    let word = |id, decoration| module.decorations.word(id, decoration);
    let pointer = declarations().find_map(|declaration| {
        let id = declaration.id()?;
        let is_it = word(id, Decoration::DescriptorSet) == Some(set)
            && word(id, Decoration::Binding) == Some(binding);
        declaration.result_type().filter(|_| is_it)
    });
    match declarations().find(|declaration| declaration.id() == pointer) {
        Some(&Declaration::Type {
            ty:
                Type::Pointer {
                    storage: StorageClass::Uniform,
                    pointee,
                },
            ..
        }) if module.decorations.has(pointee, Decoration::Block) => {
            vk::DescriptorType::UNIFORM_BUFFER
        }
        _ => vk::DescriptorType::STORAGE_BUFFER,
    }
}
