//! The place of the guilty pass in a trigger. Many passes can give one signature, so behind it the
//! pass tells bugs apart, as the features of the module do.

const PASS: &str = "pass ";
const NO_PASS: &str = "no pass";

/// The name in a trigger for the guilty pass, or for a fault that needs none.
pub fn pass_in_trigger(pass: Option<&str>) -> String {
    pass.map_or(NO_PASS.to_owned(), |pass| format!("{PASS}{pass}"))
}

/// What [`pass_in_trigger`] put into a trigger, if anything, and the features of the module.
pub fn split_trigger(trigger: &[String]) -> (Option<String>, Vec<String>) {
    let is_pass = |name: &String| name == NO_PASS || name.starts_with(PASS);
    let (mut pass, features): (Vec<_>, _) = trigger.iter().cloned().partition(is_pass);
    (pass.pop(), features)
}
