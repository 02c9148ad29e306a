//! Debug metadata as clang writes it with `-g`, for a source in which each instruction has a line.

use rustc_hash::FxHashMap;

use crate::types::Ty;
use crate::value::{Value, list};
use crate::writer::Writer;
use crate::{Form, Result};

#[derive(Default)]
pub(crate) struct DebugInfo {
    /// The number of the compile unit's node, which is written last, and the file's name.
    unit: Option<(usize, String)>,
    function: Option<String>,
    location: String,
    globals: Vec<String>,
    /// By the type's text and, since an opaque pointer's has none, its pointee's.
    types: FxHashMap<String, String>,
    lines: u32,
}

/// A line's worth of instructions, so that a reduced kernel has few locations.
const INSTRUCTIONS_PER_LINE: u32 = 8;

impl Writer<'_> {
    /// The compile unit and the file.
    fn unit(&mut self) -> (String, String) {
        if self.debug.unit.is_none() {
            let file = self.node(r#"!DIFile(filename: "k.cl", directory: ".")"#);
            self.debug.unit = Some((self.metadata.len(), file));
            self.node("");
        }
        let (number, file) = self.debug.unit.clone().unwrap_or_default();
        (format!("!{number}"), file)
    }

    pub(crate) fn finish_debug_info(&mut self) {
        let Some((number, file)) = self.debug.unit.clone() else {
            return;
        };
        let globals = match &self.debug.globals[..] {
            [] => String::new(),
            all => format!(", globals: !{{{}}}", all.join(", ")),
        };
        self.metadata[number] = format!(
            "distinct !DICompileUnit(language: DW_LANG_OpenCL, file: {file}, producer: \"clang\", emissionKind: FullDebug{globals})"
        );
        let flags = [
            r#"i32 7, !"Dwarf Version", i32 5"#,
            r#"i32 2, !"Debug Info Version", i32 3"#,
        ];
        let flags = flags.map(|it| self.node(format_args!("!{{{it}}}")));
        self.named_metadata
            .insert("llvm.dbg.cu", vec![format!("!{number}")]);
        self.named_metadata
            .insert("llvm.module.flags", flags.into());
    }

    /// What follows the header of the function that starts now.
    pub(crate) fn describe_function(&mut self, name: &str) -> String {
        if !self.takes(Form::DebugLocations) && !self.takes(Form::DebugVariables) {
            return String::new();
        }
        let ((unit, file), name) = (self.unit(), quoted(name));
        let function = self.node(format_args!(
            "distinct !DISubprogram(name: {name}, scope: {file}, file: {file}, line: 1, type: !DISubroutineType(types: !{{null}}), spFlags: DISPFlagDefinition, unit: {unit})"
        ));
        (self.debug.function, self.debug.lines) = (Some(function.clone()), 0);
        format!(" !dbg {function}")
    }

    pub(crate) fn leave_function(&mut self) {
        self.debug.function = None;
    }

    /// What follows the next instruction.
    pub(crate) fn location(&mut self) -> String {
        let Some(function) = self.debug.function.clone() else {
            return String::new();
        };
        if self.debug.lines.is_multiple_of(INSTRUCTIONS_PER_LINE) {
            let line = 2 + self.debug.lines / INSTRUCTIONS_PER_LINE;
            let node = format!("!DILocation(line: {line}, column: 3, scope: {function})");
            self.debug.location = self.node(node);
        }
        self.debug.lines += 1;
        format!(", !dbg {}", self.debug.location)
    }

    /// What follows a global variable.
    pub(crate) fn describe_global(&mut self, name: &str, ty: &Ty) -> String {
        if !self.takes(Form::DebugVariables) {
            return String::new();
        }
        let ((unit, file), ty, name) = (self.unit(), self.describe_type(ty), quoted(name));
        let variable = self.node(format_args!(
            "distinct !DIGlobalVariable(name: {name}, scope: {unit}, file: {file}, line: 1, type: {ty}, isLocal: true, isDefinition: true)"
        ));
        let node = format!("!DIGlobalVariableExpression(var: {variable}, expr: !DIExpression())");
        let node = self.node(node);
        self.debug.globals.push(node.clone());
        format!(", !dbg {node}")
    }

    pub(crate) fn describe_variable(&mut self, slot: &Value) -> Result<()> {
        self.describe_local("declare", slot, &slot.ty.target()?.0)
    }

    pub(crate) fn describe_value(&mut self, value: &Value) -> Result<()> {
        self.describe_local("value", value, &value.ty)
    }

    /// Newer releases turn these calls into debug records as they read them.
    fn describe_local(&mut self, kind: &str, value: &Value, ty: &Ty) -> Result<()> {
        let function = self.debug.function.clone();
        let Some(function) = function.filter(|_| self.takes(Form::DebugVariables)) else {
            return Ok(());
        };
        let ((_, file), ty, name) = (self.unit(), self.describe_type(ty), quoted(&value.text));
        let variable = self.node(format_args!(
            "!DILocalVariable(name: {name}, scope: {function}, file: {file}, line: 1, type: {ty})"
        ));
        let name = format!("@llvm.dbg.{kind}");
        self.declare(
            &name,
            format!("declare void {name}(metadata, metadata, metadata)"),
        )?;
        self.statement(format_args!(
            "call void {name}(metadata {value}, metadata {variable}, metadata !DIExpression())"
        ));
        Ok(())
    }

    fn describe_type(&mut self, ty: &Ty) -> String {
        let key = format!("{ty:?}");
        if let Some(known) = self.debug.types.get(&key) {
            return known.clone();
        }
        let bits = self.types.layout(ty).size.saturating_mul(8);
        let basic =
            |encoding| format!("!DIBasicType(name: \"{ty}\", size: {bits}, encoding: {encoding})");
        let mut array = |part, count: u64, flags| {
            let part = self.describe_type(part);
            format!(
                "!DICompositeType(tag: DW_TAG_array_type, baseType: {part}, size: {bits}{flags}, elements: !{{!DISubrange(count: {count})}})"
            )
        };
        let text = match ty {
            Ty::Int(1) => basic("DW_ATE_boolean"),
            Ty::Int(_) => basic("DW_ATE_unsigned"),
            Ty::Float(_) => basic("DW_ATE_float"),
            Ty::Vector(part, count) => array(part, (*count).into(), ", flags: DIFlagVector"),
            Ty::Array(part, count) => array(part, *count, ""),
            Ty::Struct(id) => {
                let members = self.types.record(*id).map(|it| it.members.clone());
                let name = format!("s{}", id.get());
                return self.describe_struct(key, &name, bits, &members.unwrap_or_default());
            }
            // A chain of structs that point to each other can be as long as the module.
            Ty::Pointer { pointee, space, .. } => {
                let base = match pointee.width() {
                    0 => "null".to_owned(),
                    _ => self.describe_type(pointee),
                };
                format!(
                    "!DIDerivedType(tag: DW_TAG_pointer_type, baseType: {base}, size: {bits}, dwarfAddressSpace: {space})"
                )
            }
            Ty::Void | Ty::Other(_) => {
                format!("!DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: {bits})")
            }
        };
        let node = self.node(text);
        self.debug.types.insert(key, node.clone());
        node
    }

    fn describe_struct(
        &mut self,
        key: String,
        name: &str,
        bits: u64,
        members: &[(Ty, u64)],
    ) -> String {
        let (file, number) = (self.unit().1, self.metadata.len());
        let node = self.node("");
        self.debug.types.insert(key, node.clone());
        let member = |(index, (ty, offset)): (usize, &(Ty, u64))| {
            let (base, size) = (self.describe_type(ty), self.types.layout(ty).size);
            let [size, offset] = [size, *offset].map(|it| it.saturating_mul(8));
            self.node(format_args!(
                "!DIDerivedType(tag: DW_TAG_member, name: \"m{index}\", scope: {node}, file: {file}, line: 1, baseType: {base}, size: {size}, offset: {offset})"
            ))
        };
        let members = list(&Vec::from_iter(members.iter().enumerate().map(member)));
        self.metadata[number] = format!(
            "distinct !DICompositeType(tag: DW_TAG_structure_type, name: \"{name}\", file: {file}, line: 1, size: {bits}, elements: !{{{members}}})"
        );
        node
    }
}

/// A name with its `@` or `%` as a string.
fn quoted(name: &str) -> String {
    format!("\"{}\"", name[1..].trim_matches('"'))
}
