//! How the OpenAPI document describes a case and its rules. A test holds it against the real types.

use std::borrow::Cow;

use utoipa::openapi::{RefOr, Schema};
use utoipa::{PartialSchema, ToSchema};

use crate::Blob;

/// What it takes, beside its words, to judge a module.
#[derive(ToSchema)]
#[schema(as = Rules)]
#[expect(dead_code, reason = "it is only described")]
pub(crate) struct RulesSchema {
    /// As for `spirv-val --target-env`. An upload without one is judged for Vulkan if it is valid
    /// there, and else at its own version with no client API.
    env: Option<String>,
    /// The validator's options, named after spirv-val's flags, such as `{"scalar_block_layout": true}`.
    #[schema(value_type = Object, required = false)]
    options: (),
    /// The verifier's rule that was broken on purpose, if any.
    broken: Option<String>,
    /// The pipeline, for a subject that has passes. Null is the subject's default. A worker runs only
    /// names that its own subject has.
    passes: Option<Vec<String>>,
    /// The forms in which a kernel is written, for a subject that is given LLVM IR.
    forms: Option<Vec<String>>,
}

/// A user's own source file.
#[derive(ToSchema)]
#[schema(as = Source)]
#[expect(dead_code, reason = "it is only described")]
pub(crate) struct SourceSchema {
    /// `llvm-ir`, `mlir` or `wgsl`.
    language: String,
    /// The file's contents.
    text: String,
    /// The pipeline, and the rules that the output must follow.
    rules: RulesSchema,
}

/// The rules, with the module beside them and the environment settled.
pub(crate) struct CaseSchema;

impl PartialSchema for CaseSchema {
    fn schema() -> RefOr<Schema> {
        let mut schema = RulesSchema::schema();
        if let RefOr::T(Schema::Object(case)) = &mut schema {
            case.description =
                Some("A module, little-endian, with the rules that judge it.".into());
            for (name, field) in [("spv", Blob::schema()), ("env", String::schema())] {
                case.properties.insert(name.into(), field);
                case.required.push(name.into());
            }
        }
        schema
    }
}

impl ToSchema for CaseSchema {
    fn name() -> Cow<'static, str> {
        "Case".into()
    }
}
