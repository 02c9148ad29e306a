//! Checks functions, calls and returns against function types (specification 3.3.9).

use super::index::Site;
use super::violation::Check;
use crate::spec::Op;

/// `params` are the function's `OpFunctionParameter`s.
pub(super) fn signature<'a>(
    site: Site<'a>,
    params: impl Iterator<Item = Site<'a>> + Clone,
) -> Check {
    let ty = site.def(1);
    if !ty.exists() || !site.result().exists() {
        return Ok(());
    }
    ensure!(
        ty.op == Op::TypeFunction,
        FunctionType,
        "{ty} is not a function type"
    );
    ensure!(
        ty.def(0) == site.result(),
        FunctionType,
        "{site} returns {}, and its type {ty} returns {}",
        site.result(),
        ty.def(0)
    );
    let (given, wanted) = (params.clone().count(), ty.defs(1));
    ensure!(
        given == wanted.len(),
        FunctionType,
        "{site} has {given} parameters, and its type {ty} has {}",
        wanted.len()
    );
    for (param, wanted) in params
        .zip(wanted)
        .filter(|(param, _)| param.result().exists())
    {
        ensure!(
            param.result() == wanted,
            FunctionType,
            "the parameter {param} does not have the type {wanted}"
        );
    }
    Ok(())
}

pub(super) fn call(site: Site<'_>) -> Check {
    let callee = site.def(0);
    ensure!(
        callee.op == Op::Function,
        Call,
        "{callee} is not a function"
    );
    ensure!(
        callee.result() == site.result(),
        Call,
        "{callee} returns {}, not {}",
        callee.result(),
        site.result()
    );
    let ty = callee.def(1);
    if ty.op != Op::TypeFunction {
        return Ok(());
    }
    let (given, wanted) = (site.defs(1), ty.defs(1));
    ensure!(
        given.len() == wanted.len(),
        Call,
        "{callee} takes {} arguments, not {}",
        wanted.len(),
        given.len()
    );
    for (argument, wanted) in given.zip(wanted) {
        ensure!(
            argument.result() == wanted,
            Call,
            "the argument {argument} does not have the type {wanted}"
        );
    }
    Ok(())
}

/// `OpReturn` and `OpReturnValue`.
pub(super) fn returns(site: Site<'_>) -> Check {
    let function = site.index.site(site.function);
    let (ty, value) = (function.result(), site.def(0));
    match (site.op, ty.op) {
        _ if !ty.exists() => {}
        (Op::Return, op) => ensure!(
            op == Op::TypeVoid,
            Return,
            "{function} must return a value of the type {ty}"
        ),
        (_, Op::TypeVoid) => return Err(fault!(Return, "{function} is void, and returns {value}")),
        _ => ensure!(
            value.result() == ty,
            Return,
            "{function} returns {value}, which does not have the type {ty}"
        ),
    }
    Ok(())
}
