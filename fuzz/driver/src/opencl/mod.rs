//! OpenCL. A kernel runs as one work-group.

mod c;
mod needs;

use std::ffi::{CString, c_void};
use std::path::PathBuf;
use std::ptr::{null, null_mut};

use cl3::device::{self, get_device_info};
use cl3::types::{
    cl_command_queue, cl_context, cl_device_id, cl_int, cl_kernel, cl_platform_id, cl_program,
};
use cl3::{command_queue, context, error_codes, event, kernel, memory, platform, program};
use spvtrip_codec::spec::{Capability, StorageClass};
use spvtrip_codec::{Param, Type, words_to_bytes};
use spvtrip_interp::{Inputs, Outcome, Slot};

pub(crate) use self::c::c_program;
use self::needs::Offer;
use crate::{Buffers, Conditions, Device, Failure, Job, Step};

/// A device that stays open until the process ends.
pub(crate) struct Context {
    device: cl_device_id,
    context: cl_context,
    queue: cl_command_queue,
    version: String,
    is_cpu: bool,
    offer: Offer,
}

// SAFETY: OpenCL's objects may be used by any one thread.
unsafe impl Send for Context {}

/// How a kernel takes one argument.
enum Argument {
    Buffer,
    Local(usize),
    Value,
}

fn arguments(job: &Job<'_>) -> Vec<(Slot, Argument)> {
    let function = job
        .module
        .functions
        .iter()
        .find(|it| it.id == job.entry.function);
    let argument = |(index, param): (u32, &Param)| {
        let slot = Slot::Argument(index);
        (
            slot,
            match (job.interface.local_arguments.get(&slot), job.ty(param.ty)) {
                (Some(&bytes), _) => Argument::Local(bytes),
                (_, Some(Type::Pointer { .. })) => Argument::Buffer,
                _ => Argument::Value,
            },
        )
    };
    (0..)
        .zip(function.iter().flat_map(|it| &it.params))
        .map(argument)
        .collect()
}

fn called<T>(function: &str, result: Result<T, cl_int>) -> Result<T, Failure> {
    result.map_err(|code| {
        Failure::Refused(format!(
            "{function} returns {}",
            error_codes::error_text(code)
        ))
    })
}

/// Releases an object when it is dropped.
struct Owned(*mut c_void, unsafe fn(*mut c_void) -> Result<(), cl_int>);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the function is the one for this kind of object, of which this is the only owner.
        _ = unsafe { self.1(self.0) };
    }
}

impl Context {
    pub(crate) fn open(choice: Option<&str>) -> Result<Self, String> {
        let platforms = platform::get_platform_ids().map_err(|code| match code {
            error_codes::DLOPEN_RUNTIME_LOAD_FAILED => "cannot load libOpenCL.so.1",
            _ => "the OpenCL loader finds no driver",
        })?;
        let of_platform = |it: cl_platform_id| {
            device::get_device_ids(it, device::CL_DEVICE_TYPE_ALL).unwrap_or_default()
        };
        let devices = Vec::from_iter(platforms.into_iter().flat_map(of_platform));
        let text = |device, name| {
            get_device_info(device, name)
                .map(String::from)
                .unwrap_or_default()
        };
        let names = Vec::from_iter(devices.iter().map(|&it| text(it, device::CL_DEVICE_NAME)));
        let chosen = crate::choose(&names, choice)?;
        let (device, name) = (devices[chosen], &names[chosen]);
        let offer = Offer::of(device).ok_or_else(|| format!("{name} does not read SPIR-V"))?;
        let context = called(
            "clCreateContext",
            context::create_context(&[device], null(), None, null_mut()),
        )
        .map_err(|it| it.to_string())?;
        // SAFETY: the context is this device's, and the list of properties may be null.
        let queue =
            unsafe { command_queue::create_command_queue_with_properties(context, device, null()) };
        Ok(Self {
            device,
            context,
            queue: called("clCreateCommandQueueWithProperties", queue)
                .map_err(|it| it.to_string())?,
            version: format!("{name}, {}", text(device, device::CL_DRIVER_VERSION)),
            is_cpu: get_device_info(device, device::CL_DEVICE_TYPE)
                .is_ok_and(|it| u64::from(it) & device::CL_DEVICE_TYPE_CPU != 0),
            offer,
        })
    }

    fn build(&self, job: &Job<'_>) -> Result<Owned, Failure> {
        let made: cl_program = called(
            "clCreateProgramWithIL",
            program::create_program_with_il(self.context, &words_to_bytes(job.words)),
        )?;
        let made = Owned(made, program::release_program);
        called(
            "clBuildProgram",
            program::build_program(
                made.0,
                &[self.device],
                self.offer.options(),
                None,
                null_mut(),
            ),
        )
        .map_err(|error| {
            let log =
                program::get_program_build_info(made.0, self.device, program::CL_PROGRAM_BUILD_LOG);
            Failure::Refused(format!(
                "{}\n{error}",
                log.map(String::from).unwrap_or_default().trim()
            ))
        })?;
        Ok(made)
    }

    fn launch(
        &self,
        job: &Job<'_>,
        kernel: cl_kernel,
        inputs: &Inputs,
    ) -> Result<Buffers, Failure> {
        let (mut buffers, mut objects) = (inputs.buffers.clone(), Vec::new());
        let size = job.interface.workgroup_size.map(|it| it as usize);
        // SAFETY: each pointer is to as many bytes as the call is told, and no call keeps one. The
        // caller vouches for what the kernel does.
        unsafe {
            for (index, (slot, argument)) in (0..).zip(arguments(job)) {
                let bytes = inputs.buffers.get(&slot).map_or(&[][..], Vec::as_slice);
                let set = match argument {
                    Argument::Local(size) => kernel::set_kernel_arg(kernel, index, size, null()),
                    Argument::Value => {
                        kernel::set_kernel_arg(kernel, index, bytes.len(), bytes.as_ptr().cast())
                    }
                    Argument::Buffer => {
                        let made = memory::create_buffer(
                            self.context,
                            memory::CL_MEM_COPY_HOST_PTR,
                            bytes.len(),
                            bytes.as_ptr().cast_mut().cast(),
                        );
                        let made = called("clCreateBuffer", made)?;
                        objects.push((slot, Owned(made, memory::release_mem_object)));
                        kernel::set_kernel_arg(
                            kernel,
                            index,
                            size_of_val(&made),
                            (&raw const made).cast(),
                        )
                    }
                };
                called("clSetKernelArg", set)?;
            }
            let started = command_queue::enqueue_nd_range_kernel(
                self.queue,
                kernel,
                3,
                null(),
                size.as_ptr(),
                size.as_ptr(),
                0,
                null(),
            );
            let started = Owned(
                called("clEnqueueNDRangeKernel", started)?,
                event::release_event,
            );
            // OpenCL has no error for a lost device, and leaves its state open once a command has failed.
            called("clWaitForEvents", event::wait_for_events(&[started.0])).map_err(|error| {
                if self.is_cpu {
                    error
                } else {
                    Failure::Lost(error.to_string())
                }
            })?;
            for (slot, object) in &objects {
                let bytes = buffers.entry(*slot).or_default();
                let read = command_queue::enqueue_read_buffer(
                    self.queue,
                    object.0,
                    cl3::types::CL_BLOCKING,
                    0,
                    bytes.len(),
                    bytes.as_mut_ptr().cast(),
                    0,
                    null(),
                );
                drop(Owned(
                    called("clEnqueueReadBuffer", read)?,
                    event::release_event,
                ));
            }
        }
        Ok(buffers)
    }
}

impl Device for Context {
    fn version(&self) -> &str {
        &self.version
    }

    fn library(&self) -> Option<PathBuf> {
        // SAFETY: by `cl_khr_icd`, an object starts with a pointer to its driver's table of functions.
        // The second of them is `clGetPlatformInfo`.
        crate::library_of(unsafe { *(*self.device.cast::<*const *const c_void>()).add(1) })
    }

    fn conditions(&self) -> Conditions {
        Conditions::default()
    }

    fn has(&self, capability: Capability) -> bool {
        self.offer.has(capability)
    }

    fn check(&self, job: &Job<'_>) -> Result<(), String> {
        self.offer.check(job)
    }

    fn obstacle(
        &self,
        job: &Job<'_>,
        (inputs, _): (&Inputs, &Outcome),
        earlier: usize,
    ) -> Option<String> {
        // A program's variables keep what a launch leaves in them.
        if earlier > 0
            && job
                .variables()
                .any(|it| it.storage == StorageClass::CrossWorkgroup)
        {
            return Some("its variables no longer have their first values".to_owned());
        }
        let function = job
            .module
            .functions
            .iter()
            .find(|it| it.id == job.entry.function)?;
        let is_given = |((slot, argument), param): ((Slot, Argument), &Param)| match argument {
            Argument::Local(_) => true,
            Argument::Buffer => inputs.buffers.contains_key(&slot),
            // A slot is rounded up to a word.
            Argument::Value => matches!(
                job.ty(param.ty),
                Some(Type::Int { width: 32.., .. } | Type::Float { width: 32.., .. })
            ),
        };
        (!arguments(job)
            .into_iter()
            .zip(&function.params)
            .all(is_given))
        .then(|| "only buffers and numbers of 32 or 64 bits are passed".to_owned())
    }

    fn run(
        &mut self,
        job: &Job<'_>,
        launches: &[&Inputs],
        enter: &mut dyn FnMut(Step),
    ) -> Result<Vec<Buffers>, Failure> {
        enter(Step::Compile);
        let (program, name) = (
            self.build(job)?,
            CString::new(job.entry.name.as_bytes()).expect("a literal string has no zero in it"),
        );
        let kernel = Owned(
            called("clCreateKernel", kernel::create_kernel(program.0, &name))?,
            kernel::release_kernel,
        );
        let launch = |inputs: &&Inputs| {
            enter(Step::Run);
            self.launch(job, kernel.0, inputs)
        };
        launches.iter().map(launch).collect()
    }
}
