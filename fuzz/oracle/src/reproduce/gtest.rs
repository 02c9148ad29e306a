//! A regression test for SPIRV-Tools: one GoogleTest case on its C++ interface.

use spvtrip_codec::disassemble;

use super::expectation::Expectation;
use super::{Expect, Regression};
use crate::TargetEnv;

/// The validator's flags that have a setter, with that.
const SETTERS: &[(&str, &str)] = &[
    ("--relax-block-layout", "SetRelaxBlockLayout"),
    (
        "--uniform-buffer-standard-layout",
        "SetUniformBufferStandardLayout",
    ),
    ("--scalar-block-layout", "SetScalarBlockLayout"),
    (
        "--workgroup-scalar-block-layout",
        "SetWorkgroupScalarBlockLayout",
    ),
    ("--skip-block-layout", "SetSkipBlockLayout"),
    ("--relax-logical-pointer", "SetRelaxLogicalPointer"),
    ("--relax-struct-store", "SetRelaxStructStore"),
    ("--before-hlsl-legalization", "SetBeforeHlslLegalization"),
    ("--allow-localsizeid", "SetAllowLocalSizeId"),
];

/// `None` unless `program` is one of SPIRV-Tools', and its interface can say all that the case does.
pub(super) fn test(regression: &Regression, program: &str, passes: &[String]) -> Option<String> {
    let case = regression.case;
    let mut body = Vec::new();
    for flag in case.rules.options.flags() {
        body.push(format!(
            "options.{}(true);",
            SETTERS.iter().find(|it| it.0 == flag)?.1
        ));
    }
    let trips = 1 + usize::from(regression.second_trip);
    let suite = match (program, &regression.expect) {
        ("spirv-val", Expect::Refusal) => {
            body.push("EXPECT_FALSE(valid());".to_owned());
            "Validator"
        }
        ("spirv-val", _) => {
            body.push("EXPECT_TRUE(valid());".to_owned());
            "Validator"
        }
        ("spirv-opt", _) => {
            let flags = Vec::from_iter(passes.iter().map(|it| format!("{it:?}"))).join(", ");
            let run = format!(
                "{{\n    Optimizer optimizer(env);\n    optimizer.SetMessageConsumer(Print);\n    \
                 ASSERT_TRUE(optimizer.RegisterPassesFromFlags({{{flags}}}));\n    \
                 ASSERT_TRUE(optimizer.Run(binary.data(), binary.size(), &binary, options, false));\n  }}"
            );
            body.extend(vec![run; trips]);
            body.push("ASSERT_TRUE(valid());".to_owned());
            "Optimizer"
        }
        ("spirv-dis", _) => {
            let again = [
                "std::string again;",
                "ASSERT_TRUE(tools.Disassemble(binary, &again, SPV_BINARY_TO_TEXT_OPTION_NONE));",
                "ASSERT_TRUE(assembler.Assemble(again, &binary, SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS));",
                "ASSERT_TRUE(valid());",
            ];
            body.extend(again.map(str::to_owned));
            "RoundTrip"
        }
        _ => return None,
    };
    if matches!(
        regression.expect,
        Expect::Mentions(_) | Expect::Agrees(_) | Expect::SameWords
    ) {
        let (truth, pattern) = match regression.expectation()? {
            Expectation::Has(pattern) => ("TRUE", pattern),
            Expectation::Lacks(pattern) => ("FALSE", pattern),
        };
        body.extend([
            "std::string output;".to_owned(),
            "ASSERT_TRUE(tools.Disassemble(binary, &output, SPV_BINARY_TO_TEXT_OPTION_NONE));"
                .to_owned(),
            format!(
                "EXPECT_{truth}(std::regex_search(output, std::regex({pattern:?}))) << output;"
            ),
        ]);
    }
    let assembly = disassemble(&case.words);
    let fence = (0..)
        .map(|it| "x".repeat(it))
        .find(|it| !assembly.contains(&format!("){it}\"")))
        .filter(|it| it.len() <= 16)?;
    let words = regression
        .title
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|it| it.starts_with(char::is_alphabetic));
    let name: String = words
        .take(10)
        .map(|it| it[..1].to_uppercase() + &it[1..])
        .collect();
    let (version, env) = (TargetEnv::of(&case.words), case.rules.env);
    // A backslash would continue the comment.
    let title = regression.title.trim_end_matches(['\\', ' ']);
    let body: String = body.iter().map(|line| format!("  {line}\n")).collect();
    Some(format!(
        r#"#include <iostream>
#include <regex>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "spirv-tools/libspirv.hpp"
#include "spirv-tools/optimizer.hpp"

namespace spvtools {{
namespace {{

void Print(spv_message_level_t, const char*, const spv_position_t&, const char* message) {{
  std::cerr << message << "\n";
}}

// {title}
TEST({suite}Regression, {name}) {{
  const std::string text = R"{fence}(
{assembly}){fence}";

  spv_target_env version, env;
  ASSERT_TRUE(spvParseTargetEnv("{version}", &version));
  ASSERT_TRUE(spvParseTargetEnv("{env}", &env));
  SpirvTools assembler(version), tools(env);
  assembler.SetMessageConsumer(Print);
  tools.SetMessageConsumer(Print);
  std::vector<uint32_t> binary;
  ASSERT_TRUE(assembler.Assemble(text, &binary, SPV_TEXT_TO_BINARY_OPTION_PRESERVE_NUMERIC_IDS));
  ValidatorOptions options;
  auto valid = [&] {{ return tools.Validate(binary.data(), binary.size(), options); }};

{body}}}

}}  // namespace
}}  // namespace spvtools
"#
    ))
}
