//! A job as a script for Amber (<https://github.com/google/amber>), which Vulkan's conformance tests use too.

use std::collections::BTreeSet;
use std::fmt::Write;

use ash::vk;
use spvtrip_codec::spec::AddressingModel;
use spvtrip_codec::{Type, disassemble};
use spvtrip_interp::{Byte, Inputs, NumberKind, Outcome, Slot, has_subgroups};

use super::needs::{self, FULL_SUBGROUPS};
use super::pipeline::constant_bytes;
use super::plan::{Binding, Format, Plan, VECTOR_BYTES};
use crate::Job;

/// The structs of features that Amber knows, each with the extension that it wants beside it.
const KNOWN_FEATURES: &[(&str, Option<&str>)] = &[
    ("VariablePointerFeatures", Some("VK_KHR_variable_pointers")),
    ("Float16Int8Features", Some("VK_KHR_shader_float16_int8")),
    ("Storage8BitFeatures", Some("VK_KHR_8bit_storage")),
    ("Storage16BitFeatures", Some("VK_KHR_16bit_storage")),
    ("SubgroupSizeControl", Some("VK_EXT_subgroup_size_control")),
    (
        "ShaderSubgroupExtendedTypesFeatures",
        Some("VK_KHR_shader_subgroup_extended_types"),
    ),
    (
        "VulkanMemoryModelFeatures",
        Some("VK_KHR_vulkan_memory_model"),
    ),
    (
        "ZeroInitializeWorkgroupMemoryFeatures",
        Some("VK_KHR_zero_initialize_workgroup_memory"),
    ),
    ("SubgroupSupportedOperations", None),
    ("SubgroupSupportedStages", None),
];

/// Appends a line to the script.
macro_rules! line {
    ($script:expr, $($text:tt)*) => {
        _ = writeln!($script.text, $($text)*)
    };
}

struct Script<'a> {
    job: &'a Job<'a>,
    plan: Plan,
    launch: Option<(&'a Inputs, &'a Outcome)>,
    text: String,
}

pub(crate) fn amber_script(
    job: &Job<'_>,
    launch: Option<(&Inputs, &Outcome)>,
    title: &str,
) -> Result<String, String> {
    let (plan, (minor, mut features)) = (Plan::of(job)?, needs::of_job(job)?);
    if launch.is_some() && job.module.addressing == AddressingModel::PhysicalStorageBuffer64 {
        return Err("Amber cannot put an address in a buffer".to_owned());
    } else if plan.bindings.iter().any(|it| {
        it.format.is_none() && matches!(it.slots().next(), Some(Some(Slot::Image { .. })))
    }) {
        return Err("only plain 2D images of 32-bit components are written for Amber".to_owned());
    }
    let mut script = Script {
        job,
        plan,
        launch,
        text: String::new(),
    };
    line!(
        script,
        "#!amber\n# {title}\n# Run it with `amber -v 1.{minor}`. It fails while the bug is there.\n"
    );
    features.extend(script.subgroup_size().iter().flat_map(|_| FULL_SUBGROUPS));
    script.features(&features);
    script.shaders();
    script.buffers();
    script.pipeline()?;
    script.run();
    Ok(script.text)
}

fn name(slot: Slot) -> String {
    match slot {
        Slot::Buffer {
            set,
            binding,
            element,
        }
        | Slot::Image {
            set,
            binding,
            element,
        } => {
            format!(
                "set{set}_binding{binding}{}",
                element.map(|it| format!("_{it}")).unwrap_or_default()
            )
        }
        Slot::Input(location) => format!("input{location}"),
        Slot::Output { location, .. } => format!("output{location}"),
        _ => "push_constants".to_owned(),
    }
}

/// A number of 32 bits as Amber reads it.
fn literal(kind: NumberKind, bytes: &[u8]) -> String {
    let word = bytes.iter().rfold(0, |word, &it| word << 8 | u32::from(it));
    match kind {
        NumberKind::Float => format!("{:?}", f64::from(f32::from_bits(word))),
        NumberKind::Signed => word.cast_signed().to_string(),
        _ => word.to_string(),
    }
}

impl Script<'_> {
    fn subgroup_size(&self) -> Option<u32> {
        self.launch?
            .0
            .subgroup_size
            .filter(|_| has_subgroups(self.job.module) && self.plan.companion.is_none())
    }

    fn features(&mut self, features: &BTreeSet<&str>) {
        let mut extensions = BTreeSet::new();
        for feature in features {
            let known = (feature.split_once('.'))
                .map(|(group, _)| KNOWN_FEATURES.iter().find(|it| it.0 == group));
            extensions.extend(known.flatten().and_then(|it| it.1));
            match known {
                Some(None) => line!(self, "# It also needs {feature}."),
                _ => line!(self, "DEVICE_FEATURE {feature}"),
            }
        }
        extensions
            .iter()
            .for_each(|it| line!(self, "DEVICE_EXTENSION {it}"));
    }

    fn shaders(&mut self) {
        let [own, other] = match self.plan.stage {
            vk::ShaderStageFlags::VERTEX => ["vertex", "fragment"],
            vk::ShaderStageFlags::FRAGMENT => ["fragment", "vertex"],
            _ => ["compute", ""],
        };
        let companion = self.plan.companion.clone();
        for (stage, name, words) in [
            (own, "tested", Some(self.job.words)),
            (other, "companion", companion.as_deref()),
        ] {
            let Some(words) = words else { continue };
            let assembly = disassemble(words);
            // Amber ends a shader at the first END, even inside a string, and assembly is easier to read.
            if assembly.contains("END") || !assembly.is_ascii() {
                line!(self, "\nSHADER {stage} {name} SPIRV-HEX");
                for row in words.chunks(4) {
                    line!(
                        self,
                        "{}",
                        Vec::from_iter(
                            row.iter()
                                .flat_map(|it| it.to_le_bytes())
                                .map(|it| format!("{it:#04x}"))
                        )
                        .join(" ")
                    );
                }
            } else {
                line!(
                    self,
                    "\nSHADER {stage} {name} SPIRV-ASM TARGET_ENV spv1.{}\n{}",
                    words[1] >> 8 & 0xFF,
                    assembly.trim_end()
                );
            }
            line!(self, "END");
        }
    }

    /// What a slot starts with. With no launch, that is zeros.
    fn contents(&self, slot: Slot) -> Vec<u8> {
        let size = self
            .job
            .interface
            .slots
            .get(&slot)
            .map_or(VECTOR_BYTES, |it| it.size.max(4));
        match self.launch.and_then(|it| it.0.buffers.get(&slot)) {
            _ if Some(slot) == self.plan.capture() => vec![0; self.plan.capture_bytes()],
            Some(bytes) => bytes.clone(),
            None => vec![0; size],
        }
    }

    fn data(&mut self, kind: NumberKind, bytes: &[u8]) {
        for row in bytes.chunks(32) {
            line!(
                self,
                "  {}",
                Vec::from_iter(row.chunks(4).map(|it| literal(kind, it))).join(" ")
            );
        }
        line!(self, "END");
    }

    fn buffers(&mut self) {
        line!(self, "");
        let bound = self
            .plan
            .bindings
            .iter()
            .flat_map(|binding| binding.slots().flatten().map(|it| (it, binding.format)));
        let pushed = (self.plan.push_bytes > 0).then_some((Slot::PushConstants, None));
        let attributes = self
            .plan
            .attributes
            .iter()
            .map(|it| (it.slot, Some(it.format)));
        for (slot, format) in Vec::from_iter(bound.chain(pushed).chain(attributes)) {
            let (name, bytes, [width, height, _]) = (
                name(slot),
                self.contents(slot),
                self.job.interface.image_extent,
            );
            let Some(format) = format else {
                line!(self, "BUFFER {name} DATA_TYPE uint32 DATA");
                self.data(NumberKind::Unsigned, &bytes);
                continue;
            };
            match slot {
                Slot::Input(_) => line!(self, "BUFFER {name} DATA_TYPE {:?} DATA", format.vulkan()),
                _ => line!(
                    self,
                    "IMAGE {name} FORMAT {:?} DIM_2D WIDTH {width} HEIGHT {height} DATA",
                    format.vulkan()
                ),
            }
            self.data(format.kind, &format.pack(&bytes));
        }
        for (location, format) in self.attachments() {
            line!(self, "BUFFER output{location} FORMAT {:?}", format.vulkan());
        }
        if self.plan.bindings.iter().any(|it| {
            [
                vk::DescriptorType::SAMPLER,
                vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            ]
            .contains(&it.ty)
        }) {
            line!(self, "SAMPLER nearest");
        }
    }

    fn attachments(&self) -> Vec<(u32, Format)> {
        (0..)
            .zip(&self.plan.attachments)
            .filter_map(|(location, it)| Some((location, (*it)?)))
            .collect()
    }

    fn pipeline(&mut self) -> Result<(), String> {
        let entry = self.job.entry.name.to_string();
        if entry.is_empty()
            || entry.starts_with(|it: char| it.is_ascii_digit())
            || !entry
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || it == '_')
        {
            return Err("Amber cannot name the entry point".to_owned());
        }
        let mut constants = String::new();
        for (&spec_id, &bits) in self.launch.iter().flat_map(|it| &it.0.specialization) {
            if constant_bytes(self.job, spec_id) != 4 {
                return Err("Amber specializes only constants of 32 bits".to_owned());
            }
            let is_bool = matches!(self.job.specialized_type(spec_id), Some(Type::Bool));
            _ = write!(
                constants,
                " SPECIALIZE {spec_id} AS uint32 {}",
                if is_bool { bits.min(1) } else { bits }
            );
        }
        let is_graphics = self.plan.companion.is_some();
        line!(
            self,
            "\nPIPELINE {} pipeline",
            if is_graphics { "graphics" } else { "compute" }
        );
        line!(self, "  ATTACH tested ENTRY_POINT {entry}{constants}");
        if let Some(size) = self.subgroup_size() {
            line!(
                self,
                "  SUBGROUP tested\n    FULLY_POPULATED on\n    REQUIRED_SIZE {size}\n  END"
            );
        }
        if is_graphics {
            line!(self, "  ATTACH companion\n  FRAMEBUFFER_SIZE 1 1");
        }
        for (location, _) in self.attachments() {
            line!(
                self,
                "  BIND BUFFER output{location} AS color LOCATION {location}"
            );
        }
        for (slot, location) in
            Vec::from_iter(self.plan.attributes.iter().map(|it| (it.slot, it.location)))
        {
            line!(self, "  VERTEX_DATA {} LOCATION {location}", name(slot));
        }
        self.plan
            .bindings
            .clone()
            .iter()
            .for_each(|it| self.bind(it));
        if self.plan.push_bytes > 0 {
            line!(self, "  BIND BUFFER push_constants AS push_constant");
        }
        line!(self, "END\n");
        Ok(())
    }

    fn bind(&mut self, binding: &Binding) {
        use vk::DescriptorType as D;
        let names = Vec::from_iter(
            binding
                .slots()
                .map(|it| it.map_or("nearest".to_owned(), name)),
        )
        .join(" ");
        let (what, role) = match binding.ty {
            D::SAMPLER => ("SAMPLER", ""),
            D::UNIFORM_BUFFER => ("BUFFER", " AS uniform"),
            D::STORAGE_BUFFER => ("BUFFER", " AS storage"),
            D::STORAGE_IMAGE => ("BUFFER", " AS storage_image"),
            D::SAMPLED_IMAGE => ("BUFFER", " AS sampled_image"),
            _ => ("BUFFER", " AS combined_image_sampler SAMPLER nearest"),
        };
        // Amber's arrays have at least two elements.
        let array = if binding.count > 1 { "_ARRAY" } else { "" };
        line!(
            self,
            "  BIND {what}{array} {names}{role} DESCRIPTOR_SET {} BINDING {}",
            binding.set,
            binding.binding
        );
    }

    fn run(&mut self) {
        match (self.plan.companion.is_some(), self.launch.is_some()) {
            (false, false) => line!(self, "# The pipeline is only built.\nRUN pipeline 0 0 0"),
            (false, true) => line!(self, "RUN pipeline 1 1 1"),
            // One vertex makes no triangle, so no fragment is shaded.
            (true, false) => line!(
                self,
                "# The pipeline is only built.\nRUN pipeline DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT 1"
            ),
            (true, true) => line!(
                self,
                "CLEAR pipeline\nRUN pipeline DRAW_ARRAY AS POINT_LIST START_IDX 0 COUNT 1"
            ),
        }
        let Some((_, expected)) = self.launch else {
            return;
        };
        for binding in self.plan.bindings.clone().iter().filter(|it| {
            [
                vk::DescriptorType::STORAGE_BUFFER,
                vk::DescriptorType::STORAGE_IMAGE,
            ]
            .contains(&it.ty)
        }) {
            (binding.slots().flatten())
                .for_each(|slot| self.expect(expected, slot, (slot, 0), binding.format));
        }
        for (location, format) in self.attachments() {
            let slot = Slot::Output { location, index: 0 };
            match expected.is_discarded {
                true => line!(self, "EXPECT output{location} IDX 0 EQ 0 0 0 0"),
                false => self.expect(expected, slot, (slot, 0), Some(format)),
            }
        }
        if let Some(capture) = self.plan.capture() {
            (0..)
                .step_by(VECTOR_BYTES)
                .zip(self.plan.captured.clone())
                .for_each(|(at, slot)| self.expect(expected, slot, (capture, at), None));
        }
    }

    /// Checks what `slot` holds, at an offset of the buffer that it is found in. Only whole words are checked.
    fn expect(
        &mut self,
        expected: &Outcome,
        slot: Slot,
        (buffer, start): (Slot, usize),
        format: Option<Format>,
    ) {
        let Some(bytes) = expected.buffers.get(&slot) else {
            return;
        };
        let offsets = Vec::from_iter(0..bytes.len());
        let (offsets, kind) = format.map_or((offsets.clone(), NumberKind::Unsigned), |it| {
            (it.pack(&offsets), it.kind)
        });
        let name = name(buffer);
        for (at, offset) in (start..).step_by(4).zip(offsets.into_iter().step_by(4)) {
            let word: Option<Vec<u8>> = bytes[offset..offset + 4]
                .iter()
                .map(|it| {
                    if let Byte::Known(it) = it {
                        Some(*it)
                    } else {
                        None
                    }
                })
                .collect();
            let before = self
                .launch
                .and_then(|it| it.0.buffers.get(&slot)?.get(offset..offset + 4));
            match (
                word,
                expected
                    .bounds
                    .get(&(slot, offset as u64))
                    .filter(|it| it.bytes == 4),
            ) {
                // A long buffer is mostly untouched.
                (Some(word), _) if offset >= 64 && before == Some(&word) => {}
                (Some(word), _) => {
                    line!(self, "EXPECT {name} IDX {at} EQ {}", literal(kind, &word))
                }
                (_, Some(it)) if kind == NumberKind::Float => {
                    line!(
                        self,
                        "EXPECT {name} IDX {at} GE {:?}\nEXPECT {name} IDX {at} LE {:?}",
                        it.low,
                        it.high
                    );
                }
                // Floats of one sign are in the order of their bits.
                (_, Some(it)) if it.low * it.high > 0.0 => {
                    let [a, b] = [it.low, it.high].map(|it| (it as f32).to_bits());
                    line!(
                        self,
                        "# A float from {:?} to {:?}.",
                        it.low as f32,
                        it.high as f32
                    );
                    line!(
                        self,
                        "EXPECT {name} IDX {at} GE {}\nEXPECT {name} IDX {at} LE {}",
                        a.min(b),
                        a.max(b)
                    );
                }
                _ => {}
            }
        }
    }
}
