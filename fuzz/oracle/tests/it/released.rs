//! The crate's opening example as release 63b6cff has it. Programs were written from it, so it stays
//! as it is when the documentation changes.

#[test]
#[rustfmt::skip]
fn a_function_is_judged_as_a_subject() -> Result<(), Box<dyn std::error::Error>> {
    use spvtrip_oracle::{Case, Keeps, Settings, Subject, VerdictKind, assemble, judge};

    let words = assemble(b"OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450", None)?;
    let drops_the_last_instruction =
        Subject::from_fn("mine", Keeps::Structure, |words| Ok(words[..words.len() - 3].to_vec()));

    let verdict = judge(&drops_the_last_instruction, &Case::new(words), &Settings::default(), &mut |_| {})?;
    assert_eq!(verdict.kind, VerdictKind::InvalidOutput);
    assert_eq!(verdict.signature, "mine: output: invalid-output: Missing required OpMemoryModel instruction");
    Ok(())
}
