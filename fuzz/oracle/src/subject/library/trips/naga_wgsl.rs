pub(crate) fn trip(
    words: &[u32],
    step: &mut dyn FnMut(&str),
) -> Result<Vec<u32>, Box<dyn std::error::Error>> {
    use naga::{back, front, valid};

    let validate = |module: &naga::Module| {
        let capabilities =
            back::wgsl::supported_capabilities() & back::spv::supported_capabilities();
        valid::Validator::new(valid::ValidationFlags::all(), capabilities)
            .subgroup_stages(valid::ShaderStages::all())
            .subgroup_operations(valid::SubgroupOperationSet::all())
            .validate(module)
            .map_err(|error| Box::new(error.into_inner()) as Box<dyn std::error::Error>)
    };

    step("parse");
    // By default naga flips the Y axis and clamps the depth, as WebGPU wants.
    let options = front::spv::Options {
        adjust_coordinate_space: false,
        ..Default::default()
    };
    let module = front::spv::Frontend::new(words.iter().copied(), &options).parse()?;

    step("validate");
    let info = validate(&module)?;

    step("write WGSL");
    let source = back::wgsl::write_string(&module, &info, back::wgsl::WriterFlags::empty())?;

    step("parse WGSL");
    let mut again = front::wgsl::parse_str(&source)?;
    // WGSL has other rules for names.
    for (new, old) in again.entry_points.iter_mut().zip(&module.entry_points) {
        new.name.clone_from(&old.name);
    }

    step("validate WGSL");
    let info = validate(&again)?;

    step("write");
    let [_, major, minor, _] = words[1].to_be_bytes();
    let options = back::spv::Options {
        lang_version: (major, minor),
        flags: back::spv::WriterFlags::LABEL_VARYINGS,
        ..Default::default()
    };
    Ok(back::spv::write_vec(&again, &info, &options, None)?)
}
