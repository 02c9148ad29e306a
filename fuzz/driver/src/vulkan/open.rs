//! Opens a device with all its core features but robustness, which would hide how it compiles without.

use std::collections::BTreeSet;

use ash::vk;

use super::called;
use super::needs::{self, BUFFER_ADDRESSES, FULL_SUBGROUPS, Feature, Offer};
use super::plan::MAX_LAUNCH_BYTES;
use crate::{Addresses, Conditions, Failure};

/// Every offset in the host's buffer is a multiple of this, which no device's alignment exceeds.
pub(super) const ALIGNMENT: usize = 256;

/// Room for the slots of a launch, the memory behind addresses, and what is drawn.
const HOST_BYTES: usize = MAX_LAUNCH_BYTES + (1 << 20);

/// A device that stays open until the process ends.
pub(crate) struct Gpu {
    _loader: ash::Entry,
    pub(super) device: ash::Device,
    pub(super) version: String,
    /// Of Vulkan 1.x.
    pub(super) minor: u32,
    pub(super) is_cpu: bool,
    pub(super) features: BTreeSet<Feature>,
    pub(super) limits: vk::PhysicalDeviceLimits,
    pub(super) conditions: Conditions,
    /// Whether a pipeline can ask for its subgroup size. If not, there is only one.
    pub(super) takes_subgroup_size: bool,
    memory: vk::PhysicalDeviceMemoryProperties,
    pub(super) queue: vk::Queue,
    pub(super) pool: vk::CommandPool,
    pub(super) commands: vk::CommandBuffer,
    pub(super) fence: vk::Fence,
    pub(super) sampler: vk::Sampler,
    /// The one buffer, which is mapped at `host`.
    pub(super) buffer: vk::Buffer,
    pub(super) host: *mut [u8],
    /// Where in it the memory behind addresses starts.
    pub(super) addressed: usize,
}

// SAFETY: the mapping belongs to the device, and Vulkan's objects may be used by any one thread.
unsafe impl Send for Gpu {}

fn text(name: Result<&std::ffi::CStr, impl Sized>) -> String {
    name.map(|it| it.to_string_lossy().into_owned())
        .unwrap_or_default()
}

impl Gpu {
    pub(crate) fn open(choice: Option<&str>) -> Result<Self, String> {
        // SAFETY: each call gets handles that the calls before it made, and structs that outlive it.
        unsafe {
            let loader =
                ash::Entry::load().map_err(|error| format!("cannot load Vulkan: {error}"))?;
            let application = vk::ApplicationInfo::default()
                .application_name(c"spvtrip")
                .api_version(vk::API_VERSION_1_3);
            let instance = match loader.create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                None,
            ) {
                Err(vk::Result::ERROR_INCOMPATIBLE_DRIVER) => {
                    return Err("the Vulkan loader finds no driver".to_owned());
                }
                instance => called("vkCreateInstance", instance).map_err(|it| it.to_string())?,
            };
            // The loader says that initialization failed if no driver has a device.
            let devices = instance.enumerate_physical_devices().unwrap_or_default();
            let names = Vec::from_iter(devices.iter().map(|&it| {
                text(
                    instance
                        .get_physical_device_properties(it)
                        .device_name_as_c_str(),
                )
            }));
            let chosen = crate::choose(&names, choice)?;
            Self::create(loader, &instance, devices[chosen], &names[chosen])
                .map_err(|error| format!("{}: {error}", names[chosen]))
        }
    }

    unsafe fn create(
        loader: ash::Entry,
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        name: &str,
    ) -> Result<Self, Failure> {
        // SAFETY: as in `open`. A struct is in a chain only if the device's version has it.
        unsafe {
            let properties = instance.get_physical_device_properties(physical);
            let minor = vk::api_version_minor(properties.api_version).min(3);
            let graphics = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
            let families = instance.get_physical_device_queue_family_properties(physical);
            let family = families
                .iter()
                .position(|it| it.queue_flags.contains(graphics))
                .filter(|_| minor >= 1);
            let family = family.ok_or_else(|| {
                Failure::Refused(
                    "it needs Vulkan 1.1, and a queue that draws and computes".to_owned(),
                )
            })? as u32;

            let mut offer = Offer::default();
            let mut driver = vk::PhysicalDeviceDriverProperties::default();
            let mut sizes = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
            let mut more = vk::PhysicalDeviceProperties2::default().push_next(&mut offer.subgroups);
            let mut features = vk::PhysicalDeviceFeatures2::default();
            if minor >= 2 {
                (more, features) = (
                    more.push_next(&mut driver),
                    features.push_next(&mut offer.v11).push_next(&mut offer.v12),
                );
            }
            if minor >= 3 {
                (more, features) = (
                    more.push_next(&mut sizes),
                    features.push_next(&mut offer.v13),
                );
            }
            instance.get_physical_device_properties2(physical, &mut more);
            instance.get_physical_device_features2(physical, &mut features);
            offer.v10 = features.features;
            (
                offer.v10.robust_buffer_access,
                offer.v13.robust_image_access,
            ) = (vk::FALSE, vk::FALSE);
            offer.v12.buffer_device_address_capture_replay = vk::FALSE;
            let offered = needs::offered(&offer);

            let queues = [vk::DeviceQueueCreateInfo::default()
                .queue_family_index(family)
                .queue_priorities(&[1.0])];
            let mut info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_features(&offer.v10);
            // `push_next` follows the links that the query left.
            (offer.v11.p_next, offer.v12.p_next, offer.v13.p_next) = (
                std::ptr::null_mut(),
                std::ptr::null_mut(),
                std::ptr::null_mut(),
            );
            if minor >= 2 {
                info = info.push_next(&mut offer.v11).push_next(&mut offer.v12);
            }
            if minor >= 3 {
                info = info.push_next(&mut offer.v13);
            }
            let device = called(
                "vkCreateDevice",
                instance.create_device(physical, &info, None),
            )?;

            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            let pool = called(
                "vkCreateCommandPool",
                device.create_command_pool(&pool, None),
            )?;
            let commands = vk::CommandBufferAllocateInfo::default()
                .command_pool(pool)
                .command_buffer_count(1);
            let takes_subgroup_size = sizes
                .required_subgroup_size_stages
                .contains(vk::ShaderStageFlags::COMPUTE)
                && sizes
                    .max_compute_workgroup_subgroups
                    .saturating_mul(offer.subgroups.subgroup_size)
                    >= properties
                        .limits
                        .max_compute_work_group_invocations
                        .min(256);
            let has_full_subgroups = FULL_SUBGROUPS.iter().all(|it| offered.contains(it))
                && (takes_subgroup_size || sizes.min_subgroup_size == sizes.max_subgroup_size);
            let driver = match text(driver.driver_info_as_c_str()) {
                info if info.is_empty() => format!("driver {:#x}", properties.driver_version),
                info => info,
            };
            let mut gpu = Self {
                _loader: loader,
                version: format!("{name}, {driver}"),
                minor,
                is_cpu: properties.device_type == vk::PhysicalDeviceType::CPU,
                limits: properties.limits,
                conditions: Conditions {
                    subgroup_size: has_full_subgroups.then_some(offer.subgroups.subgroup_size),
                    addresses: None,
                    specializes: true,
                },
                takes_subgroup_size,
                features: offered,
                memory: instance.get_physical_device_memory_properties(physical),
                queue: device.get_device_queue(family, 0),
                pool,
                commands: called(
                    "vkAllocateCommandBuffers",
                    device.allocate_command_buffers(&commands),
                )?[0],
                fence: called(
                    "vkCreateFence",
                    device.create_fence(&Default::default(), None),
                )?,
                // Its defaults are the nearest texel, and repetition.
                sampler: called(
                    "vkCreateSampler",
                    device.create_sampler(&Default::default(), None),
                )?,
                buffer: vk::Buffer::null(),
                host: &mut [],
                addressed: 0,
                device,
            };
            gpu.map_buffer()?;
            Ok(gpu)
        }
    }

    fn map_buffer(&mut self) -> Result<(), Failure> {
        use vk::BufferUsageFlags as U;
        let has_addresses = self.features.contains(BUFFER_ADDRESSES);
        let mut usage = U::STORAGE_BUFFER
            | U::UNIFORM_BUFFER
            | U::VERTEX_BUFFER
            | U::TRANSFER_SRC
            | U::TRANSFER_DST;
        let mut flags = vk::MemoryAllocateFlags::empty();
        if has_addresses {
            (usage, flags) = (
                usage | U::SHADER_DEVICE_ADDRESS,
                vk::MemoryAllocateFlags::DEVICE_ADDRESS,
            );
        }
        let device = &self.device;
        // SAFETY: the memory is made for the buffer, and stays mapped for as long as the device lives.
        unsafe {
            let info = vk::BufferCreateInfo::default()
                .size(HOST_BYTES as u64)
                .usage(usage);
            let buffer = called("vkCreateBuffer", device.create_buffer(&info, None))?;
            let visible =
                vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
            let memory = self.allocate(
                device.get_buffer_memory_requirements(buffer),
                visible,
                flags,
            )?;
            called(
                "vkBindBufferMemory",
                device.bind_buffer_memory(buffer, memory, 0),
            )?;
            let start = called(
                "vkMapMemory",
                device.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default()),
            )?;
            (self.buffer, self.host) = (
                buffer,
                std::ptr::slice_from_raw_parts_mut(start.cast(), HOST_BYTES),
            );
            if has_addresses {
                let address = device.get_buffer_device_address(
                    &vk::BufferDeviceAddressInfo::default().buffer(buffer),
                );
                let start = address.next_multiple_of(Addresses::BYTES);
                (self.addressed, self.conditions.addresses) =
                    ((start - address) as usize, Some(Addresses { start }));
            }
        }
        Ok(())
    }

    pub(super) fn allocate(
        &self,
        needs: vk::MemoryRequirements,
        properties: vk::MemoryPropertyFlags,
        flags: vk::MemoryAllocateFlags,
    ) -> Result<vk::DeviceMemory, Failure> {
        let mut types = (0..).zip(self.memory.memory_types_as_slice());
        let fitting = types.find(|(index, it)| {
            needs.memory_type_bits >> index & 1 == 1 && it.property_flags.contains(properties)
        });
        let (index, _) = fitting
            .ok_or_else(|| Failure::Refused("the device has no fitting memory".to_owned()))?;
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(flags);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(index)
            .push_next(&mut flags);
        // SAFETY: the type is one of the device's.
        called("vkAllocateMemory", unsafe {
            self.device.allocate_memory(&info, None)
        })
    }
}
