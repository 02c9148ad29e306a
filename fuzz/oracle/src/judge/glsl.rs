//! A second compiler for GLSL shaders, to tell a fault in the source from one in its compiler.

use std::collections::HashMap;
use std::sync::LazyLock;

use naga::{TypeInner, back, front, valid};
use regex::Regex;

/// A block's name and members, and a member's offset and name, as SPIRV-Cross writes them.
static BLOCK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:buffer|uniform) (\w+)\s*\{([^}]*)\}").unwrap());
static MEMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"layout\(offset = (\d+)\) (\w+ (\w+))").unwrap());

/// What naga makes of a shader. `None` if it cannot compile it.
pub(super) fn compile(source: &str, stage: &str) -> Option<Vec<u32>> {
    // naga reads no qualifier on a member, so the offsets are put into what it has read.
    let plain = MEMBER.replace_all(source, "$2");
    let options = match stage {
        "comp" => naga::ShaderStage::Compute,
        "vert" => naga::ShaderStage::Vertex,
        "frag" => naga::ShaderStage::Fragment,
        _ => return None,
    }
    .into();
    let mut module = front::glsl::Frontend::default()
        .parse(&options, &plain)
        .ok()?;
    for block in BLOCK.captures_iter(source) {
        let offsets = MEMBER.captures_iter(&block[2]);
        let offsets = offsets.map(|it| Some((it[3].to_owned(), it[1].parse().ok()?)));
        set_offsets(&mut module, &block[1], &offsets.collect::<Option<_>>()?)?;
    }
    let capabilities = back::spv::supported_capabilities();
    let mut validator = valid::Validator::new(valid::ValidationFlags::all(), capabilities);
    let info = validator.validate(&module).ok()?;
    let mut options = back::spv::Options::default();
    // The source is Vulkan's already, so its position is not to be flipped or its depth clamped.
    options.flags -=
        back::spv::WriterFlags::ADJUST_COORDINATE_SPACE | back::spv::WriterFlags::CLAMP_FRAG_DEPTH;
    back::spv::write_vec(&module, &info, &options, None).ok()
}

/// A block has an offset on all of its members or on none.
fn set_offsets(
    module: &mut naga::Module,
    block: &str,
    offsets: &HashMap<String, u32>,
) -> Option<()> {
    if offsets.is_empty() {
        return Some(());
    }
    let (handle, ty) = (module.types.iter()).find(|(_, ty)| ty.name.as_deref() == Some(block))?;
    let mut moved = ty.clone();
    if let TypeInner::Struct { members, span } = &mut moved.inner {
        for member in members.iter_mut() {
            member.offset = *offsets.get(member.name.as_ref()?)?;
        }
        *span = span.checked_add(members.last()?.offset)?;
    }
    if moved != *ty {
        module.types.replace(handle, moved);
    }
    Some(())
}
