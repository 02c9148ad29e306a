//! The options of `spirv-val`. Each is declared once, here, and its flag is its field's name.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A command-line flag that sets one of the [`ValidatorOptions`].
#[derive(Clone, Copy, Debug)]
pub struct OptionFlag {
    field: &'static str,
    /// What it allows.
    pub help: &'static str,
    /// The name of its value, unless it is a switch.
    pub value: Option<&'static str>,
}

impl OptionFlag {
    /// Its name, without the two dashes.
    pub fn name(self) -> String {
        self.field.replace('_', "-")
    }
}

macro_rules! options {
    (
        switches { $($switch:ident: $switch_help:literal,)* }
        values { $($field:ident($ty:ty, $value:literal): $help:literal,)* }
    ) => {
        /// The validator's options, each named after its `spirv-val` flag.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct ValidatorOptions {
            $(#[doc = $switch_help] pub $switch: bool,)*
            $(#[doc = $help] pub $field: Option<$ty>,)*
        }

        impl ValidatorOptions {
            /// The flag of each option.
            pub const FLAGS: &[OptionFlag] = &[
                $(OptionFlag { field: stringify!($switch), help: $switch_help, value: None },)*
                $(OptionFlag { field: stringify!($field), help: $help, value: Some($value) },)*
            ];

            /// Sets the option of a flag. A switch ignores `value`.
            pub fn set(&mut self, flag: OptionFlag, value: &str) -> Result<(), String> {
                match flag.field {
                    $(stringify!($switch) => self.$switch = true,)*
                    $(stringify!($field) => {
                        self.$field = Some(value.parse::<$ty>().map_err(|error| error.to_string())?)
                    })*
                    other => unreachable!("{other} is not among the flags"),
                }
                Ok(())
            }

            /// The arguments that set these options, for `spirv-val` and for `spvtrip` alike.
            pub fn flags(self) -> Vec<String> {
                let flag = |field: &str| format!("--{}", field.replace('_', "-"));
                let mut flags = Vec::new();
                $(flags.extend(self.$switch.then(|| flag(stringify!($switch))));)*
                $(if let Some(value) = self.$field {
                    flags.extend([flag(stringify!($field)), value.to_string()]);
                })*
                flags
            }

            /// These options, and those of `other` that they leave unset.
            pub fn or(self, other: Self) -> Self {
                Self {
                    $($switch: self.$switch || other.$switch,)*
                    $($field: self.$field.or(other.$field),)*
                }
            }
        }
    };
}

options! {
    switches {
        relax_block_layout: "Allow the layouts of VK_KHR_relaxed_block_layout",
        uniform_buffer_standard_layout: "Allow the layouts of VK_KHR_uniform_buffer_standard_layout",
        scalar_block_layout: "Allow the layouts of VK_EXT_scalar_block_layout",
        skip_block_layout: "Allow any layout",
        workgroup_scalar_block_layout: "Allow scalar layouts in Workgroup blocks",
        relax_logical_pointer: "Allow variables and results that hold a pointer, in logical addressing",
        relax_struct_store: "Allow a store of one struct type to another with the same layout",
        before_hlsl_legalization: "Allow what spirv-opt's legalization passes are meant to remove",
        allow_localsizeid: "Allow LocalSizeId where the target environment does not",
        allow_offset_texture_operand: "Allow the Offset image operand where the target environment does not",
        allow_vulkan_32_bit_bitwise: "Allow a bit instruction's Base to have other than 32 bits in Vulkan",
    }
    values {
        max_struct_members(u32, "N"): "The most members of a struct",
        max_struct_depth(u32, "N"): "The deepest nesting of structs",
        max_local_variables(u32, "N"): "The most variables of a function",
        max_global_variables(u32, "N"): "The most global variables",
        max_switch_branches(u32, "N"): "The most cases of a switch",
        max_function_args(u32, "N"): "The most parameters of a function",
        max_control_flow_nesting_depth(u32, "N"): "The deepest nesting of control flow",
        max_access_chain_indexes(u32, "N"): "The most indexes of an access chain",
        max_id_bound(u32, "N"): "The highest id bound",
        buffer_descriptor_layout(DescriptorLayout, "SIZE:ALIGN"): "The layout of a buffer in a descriptor heap",
        image_descriptor_layout(DescriptorLayout, "SIZE:ALIGN"): "The layout of an image in a descriptor heap",
        sampler_descriptor_layout(DescriptorLayout, "SIZE:ALIGN"): "The layout of a sampler in a descriptor heap",
        tensor_descriptor_layout(DescriptorLayout, "SIZE:ALIGN"): "The layout of a tensor in a descriptor heap",
    }
}

impl ValidatorOptions {
    /// Whether they allow more than other layouts of blocks, and so lift rules of SPIR-V itself or
    /// of a client API.
    pub fn lift_rules(self) -> bool {
        let others = Self {
            relax_block_layout: false,
            uniform_buffer_standard_layout: false,
            scalar_block_layout: false,
            skip_block_layout: false,
            ..self
        };
        others != Self::default()
    }
}

/// The size and the alignment of a descriptor, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct DescriptorLayout(u32, u32);

impl FromStr for DescriptorLayout {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse =
            |(size, align): (&str, &str)| Some(Self(size.parse().ok()?, align.parse().ok()?));
        let layout = text.split_once(':').and_then(parse);
        layout.ok_or("expected a size and an alignment, such as 16:8")
    }
}

impl fmt::Display for DescriptorLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.0, self.1)
    }
}
