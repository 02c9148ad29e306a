//! The place of the guilty pass and of the cure in a trigger. Many passes and causes can give one
//! signature, so behind it these tell bugs apart, as the features of the module do.

const PASS: &str = "pass ";
const NO_PASS: &str = "no pass";
const LACK: &str = "lacks: ";
const CURE: &str = "cure ";

/// The name in a trigger for the guilty pass, or for a fault that needs none.
pub fn pass_in_trigger(pass: Option<&str>) -> String {
    pass.map_or(NO_PASS.to_owned(), |pass| format!("{PASS}{pass}"))
}

/// The name in a trigger for a [`Cure`](crate::Cure).
pub fn cure_in_trigger(cure: &str) -> String {
    crate::fitting_name(&format!("{CURE}{cure}"))
}

/// What stands in a trigger for the cure of a gap that has no other: doing without these constructs.
pub fn lack_in_trigger(constructs: &[String]) -> String {
    cure_in_trigger(&format!("{LACK}{}", constructs.join(", ")))
}

/// The constructs that [`lack_in_trigger`] put into the name of a cure.
pub fn lack_of_cure(cure: &str) -> Option<impl Iterator<Item = &str>> {
    Some(cure.strip_prefix(LACK)?.split(", "))
}

/// The name of the cure that [`cure_in_trigger`] put into a trigger.
pub fn cure_of_trigger(trigger: &[String]) -> Option<&str> {
    trigger.iter().find_map(|name| name.strip_prefix(CURE))
}

/// What [`pass_in_trigger`] put into a trigger, if anything, and the features of the module.
pub fn split_trigger(trigger: &[String]) -> (Option<String>, Vec<String>) {
    let is_pass = |name: &String| name == NO_PASS || name.starts_with(PASS);
    let names = trigger.iter().filter(|name| !name.starts_with(CURE));
    let (mut pass, features): (Vec<_>, _) = names.cloned().partition(is_pass);
    (pass.pop(), features)
}
