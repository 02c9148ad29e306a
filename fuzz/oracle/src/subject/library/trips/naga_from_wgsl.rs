pub(crate) fn compile(
    source: &str,
    step: &mut dyn FnMut(&str),
) -> Result<Vec<u32>, Box<dyn std::error::Error>> {
    use naga::{back, front, valid};

    step("parse");
    let module = front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;

    step("validate");
    let info = valid::Validator::new(
        valid::ValidationFlags::all(),
        back::spv::supported_capabilities(),
    )
    .subgroup_stages(valid::ShaderStages::all())
    .subgroup_operations(valid::SubgroupOperationSet::all())
    .validate(&module)
    .map_err(|error| error.emit_to_string(source))?;

    step("write");
    let options = back::spv::Options {
        lang_version: (1, 3),
        ..Default::default()
    };
    Ok(back::spv::write_vec(&module, &info, &options, None)?)
}
