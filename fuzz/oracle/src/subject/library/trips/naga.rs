pub(crate) fn trip(
    words: &[u32],
    step: &mut dyn FnMut(&str),
) -> Result<Vec<u32>, Box<dyn std::error::Error>> {
    use naga::{back, front, valid};

    step("parse");
    // By default naga flips the Y axis and clamps the depth, as WebGPU wants.
    let options = front::spv::Options {
        adjust_coordinate_space: false,
        ..Default::default()
    };
    let module = front::spv::Frontend::new(words.iter().copied(), &options).parse()?;

    step("validate");
    let info = valid::Validator::new(
        valid::ValidationFlags::all(),
        back::spv::supported_capabilities(),
    )
    .subgroup_stages(valid::ShaderStages::all())
    .subgroup_operations(valid::SubgroupOperationSet::all())
    .validate(&module)
    .map_err(|error| error.into_inner())?;

    step("write");
    let [_, major, minor, _] = words[1].to_be_bytes();
    let options = back::spv::Options {
        lang_version: (major, minor),
        flags: back::spv::WriterFlags::LABEL_VARYINGS,
        ..Default::default()
    };
    Ok(back::spv::write_vec(&module, &info, &options, None)?)
}
