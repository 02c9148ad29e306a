//! A job as a C program that needs only an OpenCL loader and its header.

use std::fmt::Write;

use spvtrip_interp::{Byte, Inputs, Outcome};

use super::{Argument, arguments};
use crate::Job;

const START: &str = r#"// Build it with `cc regression.c -lOpenCL`. It takes a part of a device's name, or else the first device.
// It exits 1 or crashes while the bug is there, 0 once it is gone, and 2 if it finds no device.
#define CL_TARGET_OPENCL_VERSION 210
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_device_id device;
static cl_int status;

static void check(const char *call) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "%s returns %d\n", call, status);
  exit(1);
}

static void find_device(const char *wanted) {
  cl_platform_id platforms[16];
  cl_device_id devices[16];
  cl_uint platform_count = 0, count = 0;
  char name[256];
  clGetPlatformIDs(16, platforms, &platform_count);
  for (cl_uint p = 0; p < platform_count && p < 16; p++) {
    if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, 16, devices, &count) != CL_SUCCESS) continue;
    for (cl_uint d = 0; d < count && d < 16; d++) {
      device = devices[d];
      if (clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL) == CL_SUCCESS && strstr(name, wanted)) return;
    }
  }
  fprintf(stderr, "no such device\n");
  exit(2);
}
"#;

const BUILD: &str = r#"
int main(int argc, char **argv) {
  static char text[1 << 16];
  int wrong = 0;
  find_device(argc > 1 ? argv[1] : "");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check("clCreateContext");
  cl_program program = clCreateProgramWithIL(context, module, sizeof module, &status);
  check("clCreateProgramWithIL");
  clGetDeviceInfo(device, CL_DEVICE_VERSION, sizeof text, text, NULL);
  status = clBuildProgram(program, 1, &device, strncmp(text, "OpenCL 2", 8) ? "-cl-std=CL3.0" : "-cl-std=CL2.0", NULL, NULL);
  if (clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL) == CL_SUCCESS) fputs(text, stderr);
  check("clBuildProgram");
  cl_kernel kernel = clCreateKernel(program, entry, &status);
  check("clCreateKernel");
"#;

/// An array of 32-bit words.
fn words(text: &mut String, declaration: &str, words: impl Iterator<Item = u32>) {
    _ = writeln!(text, "\nstatic {declaration}[] = {{");
    for row in Vec::from_iter(words).chunks(8) {
        _ = writeln!(
            text,
            "  {}",
            Vec::from_iter(row.iter().map(|it| format!("{it:#010x},"))).join(" ")
        );
    }
    text.push_str("};\n");
}

fn word(bytes: impl DoubleEndedIterator<Item = u8>) -> u32 {
    bytes.rfold(0, |word, it| word << 8 | u32::from(it))
}

pub(crate) fn c_program(job: &Job<'_>, launch: Option<(&Inputs, &Outcome)>, title: &str) -> String {
    // A backslash at the end of a line would continue the comment.
    let mut text = format!("// {}\n{START}", title.replace('\\', "/"));
    let name = job.entry.name.as_bytes().iter();
    let name = String::from_iter(name.map(|&it| {
        if it.is_ascii_alphanumeric() || it == b'_' {
            char::from(it).to_string()
        } else {
            format!("\\{it:03o}")
        }
    }));
    _ = writeln!(text, "\nstatic const char entry[] = \"{name}\";");
    words(&mut text, "const cl_uint module", job.words.iter().copied());
    let Some((inputs, expected)) = launch else {
        return text + BUILD + "  (void)kernel;\n  return wrong;\n}\n";
    };
    let (mut setup, mut checks) = (String::new(), String::new());
    for (index, (slot, argument)) in arguments(job).into_iter().enumerate() {
        let (name, bytes) = (format!("argument{index}"), inputs.buffers.get(&slot));
        if let Some(bytes) = bytes {
            words(
                &mut text,
                &format!("cl_uint {name}"),
                bytes.chunks(4).map(|it| word(it.iter().copied())),
            );
        }
        let passed = match argument {
            Argument::Local(size) => format!("{size}, NULL"),
            Argument::Value => format!("sizeof {name}, {name}"),
            Argument::Buffer => {
                _ = writeln!(
                    setup,
                    "  cl_mem buffer{index} = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof {name}, {name}, &status);"
                );
                _ = writeln!(
                    checks,
                    "  status = clEnqueueReadBuffer(queue, buffer{index}, CL_TRUE, 0, sizeof {name}, {name}, 0, NULL, NULL);\n  check(\"clEnqueueReadBuffer\");"
                );
                let pairs = expected.buffers[&slot]
                    .chunks(4)
                    .zip(bytes.into_iter().flat_map(|it| it.chunks(4)));
                for (at, (after, before)) in pairs.enumerate() {
                    let known = |it: &Byte| {
                        if let Byte::Known(it) = it {
                            Some(*it)
                        } else {
                            None
                        }
                    };
                    let (mask, value) = (
                        word(after.iter().map(|it| known(it).map_or(0, |_| 0xFF))),
                        word(after.iter().map(|it| known(it).unwrap_or(0))),
                    );
                    match expected.bounds.get(&(slot, 4 * at as u64)) {
                        Some(it) if it.bytes > 2 => {
                            let ty = if it.bytes == 4 { "float" } else { "double" };
                            _ = writeln!(
                                checks,
                                "  EXPECT_BETWEEN({ty}, {name}[{at}], {:?}, {:?});",
                                it.low, it.high
                            );
                        }
                        // A long buffer is mostly untouched.
                        _ if mask == 0
                            || at >= 16
                                && mask == u32::MAX
                                && value == word(before.iter().copied()) => {}
                        _ if mask == u32::MAX => {
                            _ = writeln!(checks, "  EXPECT({name}[{at}], {value:#010x});")
                        }
                        _ => {
                            _ = writeln!(
                                checks,
                                "  EXPECT({name}[{at}] & {mask:#010x}, {value:#010x});"
                            )
                        }
                    }
                }
                format!("sizeof(cl_mem), &buffer{index}")
            }
        };
        _ = writeln!(
            setup,
            "  status = clSetKernelArg(kernel, {index}, {passed});\n  check(\"clSetKernelArg\");"
        );
    }
    let [x, y, z] = job.interface.workgroup_size;
    format!(
        r#"{text}
#define EXPECT(word, value) \
  if ((word) != (value)) wrong = printf("%s: expected %#x, found %#x\n", #word, value, word)
#define EXPECT_BETWEEN(type, word, low, high) {{ \
  type found; \
  memcpy(&found, &word, sizeof found); \
  if (!(low <= found && found <= high)) wrong = printf("%s: expected %g to %g, found %g\n", #word, low, high, found); \
}}
{BUILD}  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
  check("clCreateCommandQueueWithProperties");
{setup}  const size_t size[] = {{{x}, {y}, {z}}};
  status = clEnqueueNDRangeKernel(queue, kernel, 3, NULL, size, size, 0, NULL, NULL);
  check("clEnqueueNDRangeKernel");
{checks}  return wrong != 0;
}}
"#
    )
}
