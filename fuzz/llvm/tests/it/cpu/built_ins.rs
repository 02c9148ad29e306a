//! The built-ins that a runnable kernel calls, for one work-item on the CPU.

use super::split;

/// The definition of `TYPE @NAME(TYPES)`.
pub(super) fn definition(declaration: &str) -> String {
    let (result, rest) = declaration.split_once(" @").unwrap();
    let (symbol, params) = rest.strip_suffix(')').unwrap().split_once('(').unwrap();
    let params = split(params);
    let digits = symbol[2..].find(|c: char| !c.is_ascii_digit()).unwrap();
    let (name, codes) = symbol[2 + digits..].split_at(symbol[2..2 + digits].parse().unwrap());
    let is_signed = codes
        .trim_end_matches(['S', '_', '0'])
        .ends_with(['c', 's', 'i', 'l']);
    let args = (params.iter().zip("abcdef".chars())).map(|(ty, name)| format!("{ty} %{name}"));
    let (args, body) = (
        Vec::from_iter(args).join(", "),
        body(name, result, &params, is_signed),
    );
    format!("define internal {result} @{symbol}({args}) {{\n{body}\n}}")
}

fn width(ty: &str) -> u32 {
    let digits = ty.trim_end_matches('>').rsplit('i').next().unwrap();
    digits.parse().unwrap()
}

fn with_width(ty: &str, bits: u32) -> String {
    ty.replace(&format!("i{}", width(ty)), &format!("i{bits}"))
}

fn number(ty: &str, value: i128) -> String {
    match ty.starts_with('<') {
        true => format!("splat (i{} {value})", width(ty)),
        false => value.to_string(),
    }
}

fn body(name: &str, t: &str, params: &[&str], is_signed: bool) -> String {
    let name = name
        .trim_start_matches("__spirv_")
        .trim_start_matches("ocl_");
    let name = name.trim_start_matches("s_").trim_start_matches("u_");
    let (s, extend) = if is_signed {
        ("s", "sext")
    } else {
        ("u", "zext")
    };
    let call = |intrinsic: &str, args: &str| format!("%r = call {t} @llvm.{intrinsic}({args})");
    let (one, two) = (format!("{t} %a"), format!("{t} %a, {t} %b"));
    let code = match name {
        "ControlBarrier" | "MemoryBarrier" | "barrier" => return "ret void".to_owned(),
        "AtomicStore" => return format!("store {} %d, {} %a\nret void", params[3], params[0]),
        "BuiltInWorkDim" | "get_work_dim" => return format!("ret {t} 3"),
        _ if name.starts_with("BuiltIn") || name.starts_with("get_") => {
            let is_count = ["size", "num"]
                .iter()
                .any(|it| name.to_lowercase().contains(it));
            return format!("ret {t} {}", u8::from(is_count));
        }
        _ if name.to_lowercase().starts_with("atomic") => atomic(name, t, params, s),
        _ if name.to_lowercase().contains("convert") => conversion(name, params[0], t, is_signed),
        "abs" if is_signed => call("abs", &format!("{one}, i1 false")),
        "abs" => format!("%r = freeze {one}"),
        "clz" => call("ctlz", &format!("{one}, i1 false")),
        "ctz" => call("cttz", &format!("{one}, i1 false")),
        "popcount" => call("ctpop", &one),
        "rotate" => call("fshl", &format!("{one}, {two}")),
        "min" | "max" | "add_sat" | "sub_sat" => call(&[s, &name.replace('_', ".")].concat(), &two),
        "clamp" => {
            format!("%x = call {t} @llvm.{s}max({two})\n%r = call {t} @llvm.{s}min({t} %x, {t} %c)")
        }
        "mul_hi" => {
            let wide = with_width(t, 2 * width(t));
            format!(
                "%x = {extend} {one} to {wide}\n%y = {extend} {t} %b to {wide}\n%p = mul {wide} %x, %y
%h = lshr {wide} %p, {}\n%r = trunc {wide} %h to {t}",
                number(&wide, width(t).into())
            )
        }
        _ => panic!("the built-in {name} is not supplied"),
    };
    format!("{code}\nret {t} %r")
}

fn atomic(name: &str, t: &str, params: &[&str], s: &str) -> String {
    let (pointer, value) = (params[0], ["%b", "%d"][usize::from(name.starts_with('A'))]);
    let (operation, value) = match name[6..].trim_start_matches('_').to_lowercase().as_str() {
        "load" => return format!("%r = load {t}, {pointer} %a"),
        "compareexchange" => {
            return format!(
                "%p = cmpxchg {pointer} %a, {t} %f, {t} %e seq_cst seq_cst\n%r = extractvalue {{ {t}, i1 }} %p, 0"
            );
        }
        "iincrement" | "inc" => ("add".to_owned(), "1"),
        "idecrement" | "dec" => ("sub".to_owned(), "1"),
        "exchange" => ("xchg".to_owned(), value),
        end @ ("min" | "max") if s == "u" => (format!("u{end}"), value),
        other @ ("iadd" | "isub" | "smin" | "smax") => (other[1..].to_owned(), value),
        other => (other.to_owned(), value),
    };
    format!("%r = atomicrmw {operation} {pointer} %a, {t} {value} seq_cst")
}

/// A float that had to be rounded is inexact to the interpreter, so the mode makes no difference.
fn conversion(name: &str, from: &str, to: &str, is_signed: bool) -> String {
    let to_signed = !name.contains("_u") && !name.contains("_Ru");
    if to.contains("float") {
        return format!(
            "%r = {}itofp {from} %a to {to}",
            if is_signed { "s" } else { "u" }
        );
    } else if from.contains("float") {
        let sign = if to_signed { "s" } else { "u" };
        return format!("%r = call {to} @llvm.fpto{sign}i.sat({from} %a)");
    }
    let (wide, lowest) = (
        with_width(to, 128),
        -i128::from(to_signed) << (width(to) - 1),
    );
    let [low, high] = [lowest, lowest + (1 << width(to)) - 1].map(|it| number(&wide, it));
    format!(
        "%x = {}ext {from} %a to {wide}\n%y = call {wide} @llvm.smax({wide} %x, {wide} {low})
%z = call {wide} @llvm.smin({wide} %y, {wide} {high})\n%r = trunc {wide} %z to {to}",
        if is_signed { "s" } else { "z" }
    )
}
