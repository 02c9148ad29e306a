pub(crate) fn trip(
    words: &[u32],
    step: &mut dyn FnMut(&str),
) -> Result<Vec<u32>, Box<dyn std::error::Error>> {
    use rspirv::binary::Assemble;

    step("load");
    let module = rspirv::dr::load_words(words)?;
    step("assemble");
    Ok(module.assemble())
}
