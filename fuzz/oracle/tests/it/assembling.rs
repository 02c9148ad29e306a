//! Assembly text as people save it.

use spvtrip_oracle::{TargetEnv, assemble};

const LIBRARY: &str = "OpCapability Shader\nOpCapability Linkage\nOpMemoryModel Logical GLSL450\n";

fn minor(text: &str, env: Option<TargetEnv>) -> u32 {
    assemble(text.as_bytes(), env).unwrap()[1] >> 8 & 0xff
}

fn error(text: &[u8]) -> String {
    assemble(text, None).unwrap_err().to_string()
}

#[test]
fn the_version_comes_from_the_comment_or_the_environment() {
    let stated = format!("; SPIR-V\n; Version: 1.4\n{LIBRARY}");
    assert_eq!(minor(&stated, None), 4);
    assert_eq!(minor(&stated, Some(TargetEnv::Spv1_6)), 6);
    assert_eq!(minor(&stated, Some(TargetEnv::Vulkan1_3)), 4);
    assert_eq!(minor(&stated, Some(TargetEnv::Vulkan1_1)), 3);
    assert_eq!(minor(LIBRARY, Some(TargetEnv::Vulkan1_2)), 5);
}

#[test]
fn with_neither_it_is_the_earliest_in_which_the_module_is_valid() {
    assert_eq!(minor(LIBRARY, None), 0);
    assert_eq!(
        minor(&format!("OpCapability GroupNonUniform\n{LIBRARY}"), None),
        3
    );
}

#[test]
fn crlf_and_a_byte_order_mark_change_nothing() {
    let clean = format!("; Version: 1.2\n{LIBRARY}%1 = OpString \"two\nlines\"\n");
    let saved = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    assert_eq!(
        assemble(saved.as_bytes(), None).unwrap(),
        assemble(clean.as_bytes(), None).unwrap()
    );
}

#[test]
fn a_string_need_not_be_utf8() {
    let words = assemble(
        &[LIBRARY.as_bytes(), b"%7 = OpString \"\xe2\x82\""].concat(),
        None,
    )
    .unwrap();
    assert_eq!(words[words.len() - 2..], [7, 0x82e2]);
}

#[test]
fn an_error_gives_its_line_and_quotes_the_unknown_name() {
    assert_eq!(
        error(b"; Version: 1.0\r\n\r\nOpCapability Shadr\r\n"),
        "line 3: Invalid capability 'Shadr'."
    );
    assert_eq!(
        error(b"\n; Version: 1.9\nOpNop"),
        "line 2: SPIR-V 1.9 is not one of 1.0 to 1.6"
    );
    assert_eq!(error(b"; nothing\n"), "line 1: there are no instructions");
    assert_eq!(error(b""), "line 1: there are no instructions");
    assert!(error(b"; Version: 1.0\rOpNop\r").contains("carriage return"));
    assert!(error(b"\xff\xfeO\0p\0").contains("UTF-8"));
}
