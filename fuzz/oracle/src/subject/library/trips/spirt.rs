pub(crate) fn trip(
    words: &[u32],
    step: &mut dyn FnMut(&str),
) -> Result<Vec<u32>, Box<dyn std::error::Error>> {
    step("lower");
    let bytes = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
    let mut module =
        spirt::Module::lower_from_spv_bytes(std::rc::Rc::new(spirt::Context::new()), bytes)?;
    // Lowering drops the merge instructions, and lifting writes them only for structured regions.
    step("structurize");
    spirt::passes::legalize::structurize_func_cfgs(&mut module);
    step("lift");
    Ok(module.lift_to_spv_module_emitter()?.words)
}
