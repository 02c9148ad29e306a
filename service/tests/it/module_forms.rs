//! A module's form is told by its contents, whatever its name.

use std::fs::File;

use base64::prelude::{BASE64_STANDARD, Engine};
use spvtrip_codec::words_to_bytes;
use spvtrip_oracle::ValidatorOptions;

use crate::program::{Folder, Ran, module_naming};

/// One module in each form that is read, under a name that says little or misleads.
fn forms() -> Vec<(&'static str, Vec<u8>)> {
    let text = module_naming("sum");
    let words = spvtrip_oracle::assemble(text.as_bytes(), None).unwrap();
    let bytes = words_to_bytes(&words);
    let each_word = |spell: fn(&u32) -> String| words.iter().map(spell).collect::<String>();
    let each_byte = |spell: fn(&u8) -> String| bytes.iter().map(spell).collect::<String>();
    let dump = |line: fn(usize, String) -> String, group: fn(&[u8]) -> String| -> String {
        let rows = bytes.chunks(16).enumerate();
        rows.map(|(row, bytes)| line(16 * row, bytes.chunks(2).map(group).collect()))
            .collect()
    };
    let coloured = text
        .replace(" = ", "\x1b[0m = ")
        .replace("\n%", "\n\x1b[34m%");
    let texts = [
        ("assembly.txt", format!("\n; a remark\n{text}")),
        ("assembly.spv", text.clone()),
        ("coloured.log", format!("\x1b[1;30m{coloured}\x1b[0m")),
        ("words.hex", each_word(|it| format!("{it:#x}, "))),
        (
            "app.log",
            format!(
                "12:00 the module:\n{}\n12:01 done",
                each_word(|it| format!("{it:#x} "))
            ),
        ),
        ("bare-words", each_word(|it| format!("{it:08X}\r\n"))),
        (
            "decimal.json",
            format!("[{}]", each_word(|it| format!("{it},"))),
        ),
        ("bytes.txt", each_byte(|it| format!("{it:02x} "))),
        ("plain.hex", each_byte(|it| format!("{it:02x}"))),
        (
            "xxd-i.c",
            format!(
                "unsigned char a_spv[] = {{\n{}}};\nunsigned a_len = 9;",
                each_byte(|it| format!("{it:#04x}, "))
            ),
        ),
        (
            "dxc.h",
            format!(
                "#if 0\n{text}#endif\nconst unsigned char g_main[] = {{\n{}}};",
                each_byte(|it| format!("{it:3}, "))
            ),
        ),
        (
            "remarks.inc",
            each_word(|it| format!("{it:#010x}u, /* 1 */ // 2\n")),
        ),
        (
            "array.rs",
            format!(
                "const M: [u32; 9] = [{}];",
                each_word(|it| format!("{it:#010x}_u32, "))
            ),
        ),
        (
            "Signed.java",
            format!(
                "byte[] m = {{ {} }};",
                each_byte(|&it| format!("{}, ", it as i8))
            ),
        ),
        (
            "string.cpp",
            format!(
                "const char *m = \"{}\";",
                each_byte(|it| format!("\\x{it:02x}"))
            ),
        ),
        ("base64.txt", BASE64_STANDARD.encode(&bytes) + "\n"),
        (
            "xxd.txt",
            dump(
                |at, it| format!("{at:08x}:{it}  ..ab cd\n"),
                |it| format!(" {:02x}{:02x}", it[0], it[1]),
            ),
        ),
        (
            "hexdump-C.txt",
            dump(
                |at, it| format!("{at:08x} {it}  |.ab|\n"),
                |it| format!(" {:02x} {:02x}", it[0], it[1]),
            ),
        ),
        (
            "hexdump.txt",
            dump(
                |at, it| format!("{at:07x}{it}\n"),
                |it| format!(" {:02x}{:02x}", it[1], it[0]),
            ),
        ),
    ];
    let utf16 = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let others = [
        (
            "powershell.txt",
            utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        (
            "big-endian.bin",
            words.iter().flat_map(|it| it.to_be_bytes()).collect(),
        ),
        ("binary.spirv", bytes.clone()),
        ("binary.spvasm", bytes.clone()),
    ];
    texts
        .map(|(name, text)| (name, text.into_bytes()))
        .into_iter()
        .chain(others)
        .collect()
}

#[test]
fn each_form_gives_the_same_words_alone_in_a_folder_and_as_an_upload() {
    let folder = Folder::new();
    folder.write("clean.spvasm", module_naming("sum"));
    for (name, contents) in forms() {
        folder.write(&format!("all/{name}"), contents);
        folder
            .run(&format!("diff clean.spvasm all/{name} --keeps words"))
            .exits(0);
    }
    folder.write("all/notes.md", "Use this:\nOpCapability Shader\n");
    folder.write(
        "all/reader.cpp",
        "const unsigned magic = 0x07230203, version = 0x10000;",
    );
    let count = forms().len();
    let verified = folder.run("verify all").exits(0);
    verified
        .warns(&format!("{count} valid, 0 invalid"))
        .warns("passed over 2 files");

    let service = folder.listen("serve");
    let submit = format!(
        "submit all --subject rspirv --wait 10m --server {}",
        service.url
    );
    assert_eq!(
        folder
            .run(&submit)
            .exits(0)
            .stdout
            .matches("rspirv: pass")
            .count(),
        count
    );
}

#[test]
fn a_dash_is_the_standard_input() {
    let folder = Folder::new();
    for file in ["c-array.h", "logged-words.hex"] {
        let input = File::open(folder.path(&format!("cases/files/{file}"))).unwrap();
        Ran::of(folder.command("check - --subject codec").stdin(input))
            .exits(0)
            .prints("-: codec: pass");
    }
}

#[test]
fn what_is_nearly_a_module_is_named_for_what_it_is() {
    let folder = Folder::new();
    let (array, binary) = (
        folder.text("cases/files/c-array.h"),
        folder.read("cases/files/newline-after-the-module.spv"),
    );
    let whole = &binary[..binary.len() - 1];
    for (contents, cause) in [
        (
            folder.read("cases/files/translator-text.spt"),
            "`llvm-spirv -to-binary`",
        ),
        (binary.clone(), "one byte follows a whole module"),
        ([whole, &[0; 8]].concat(), "only zeros follow"),
        (whole.repeat(2), "a second module starts here"),
        (array.repeat(2).into(), "it holds several modules"),
        (
            array.replacen("0x0003000e,", "...", 1).into(),
            "line 5: \"...0x00000000,0x00000001,\" is not one of",
        ),
        (
            b"00000000  03 02 23 07\n*\n00000040\n".into(),
            "make it with -v",
        ),
        (folder.read("cases/shaders/quad.vert"), "this is GLSL"),
        (b"BC\xc0\xde\x35\x14\0\0".into(), "this is LLVM bitcode"),
        (b"\x1f\x8b\x08\0".into(), "unpack it first"),
    ] {
        folder.write("file", contents);
        folder.run("check file").exits(2).warns(cause);
    }
}

#[test]
fn each_option_of_spirv_val_is_taken() {
    let folder = Folder::new();
    let check = |flags: &str| {
        folder.run(&format!(
            "check cases/files/pointer-kept-in-a-local.spvasm {flags}"
        ))
    };
    check("").exits(2);
    for flag in ["--before-hlsl-legalization", "--relax-logical-pointer"] {
        let lines = check(&format!("{flag} --json")).exits(0).json_lines();
        let verdict = |line: &serde_json::Value| {
            if line["subject"] == "naga" {
                "unsupported"
            } else {
                "pass"
            }
        };
        assert!(
            lines.iter().all(|line| line["verdict"] == verdict(line)),
            "{lines:?}"
        );
    }
    check("--relax-logical-pointer --max-local-variables 0")
        .exits(2)
        .prints("exceeded the valid limit");
    check("--buffer-descriptor-layout 16")
        .exits(2)
        .warns("such as 16:8");
}

#[test]
#[ignore = "needs SPIRV-Tools 2026.4"]
fn the_options_are_those_of_spirv_val() {
    let tools =
        std::env::var("SPVTRIP_CURRENT_TOOLS").expect("SPVTRIP_CURRENT_TOOLS names their folder");
    let help = Ran::of(
        Folder::new()
            .program(format!("{tools}/spirv-val"))
            .arg("--help"),
    )
    .stdout;
    let flags = help
        .lines()
        .filter_map(|line| line.strip_prefix("  --")?.split(' ').next());
    let mut theirs: Vec<_> = flags
        .filter(|it| !["version", "target-env"].contains(it))
        .collect();
    let mut ours: Vec<_> = ValidatorOptions::FLAGS.iter().map(|it| it.name()).collect();
    theirs.sort();
    ours.sort();
    assert_eq!(ours, theirs);
}
