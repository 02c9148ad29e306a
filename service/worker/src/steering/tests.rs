//! Steering against subjects whose refusals are known.

use spvtrip_codec::spec::Op;
use spvtrip_codec::stream;

use super::*;

/// Sends modules to a subject that declines every third feature, and counts what it got.
fn drive(steering: &mut Steering, modules: usize, rng: &mut Rng) -> (usize, Features) {
    let (mut refused, mut seen) = (0, Features::NONE);
    for _ in 0..modules {
        let config = steering.menu(Profile::Any).draw(rng);
        let drawn: Features = config.allowed.iter().filter(|_| rng.bool()).collect();
        let used = drawn.supported() | config.required.with_needs();
        let declined = used.iter().any(|feature| feature as usize % 3 == 2);
        steering.learn(
            &config,
            (used, Forms::NONE),
            &Terms::NONE,
            if declined {
                Feedback::Wasted(1.0)
            } else {
                Feedback::Useful
            },
        );
        refused += usize::from(declined);
        seen |= used;
    }
    (refused, seen)
}

#[test]
fn few_modules_are_refused_after_the_learning_time_yet_every_feature_is_still_tried() {
    let mut rng = Rng::with_seed(1);
    let mut steering = Steering::new(Features::ALL, Forms::NONE, None);
    let (at_first, _) = drive(&mut steering, 200, &mut rng);
    assert!(
        at_first > 60,
        "only {at_first} of 200 were refused, so there was nothing to learn"
    );
    steering.end_learning_time();
    let (refused, _) = drive(&mut steering, 1000, &mut rng);
    assert!(refused <= 150, "{refused} of 1000 were refused");
    let (_, seen) = drive(&mut steering, 30_000, &mut rng);
    assert_eq!(Features::ALL - seen, Features::NONE);
}

#[test]
fn what_was_saved_need_not_be_learned_again() {
    let mut rng = Rng::with_seed(2);
    let mut first = Steering::new(Features::ALL, Forms::NONE, None);
    drive(&mut first, 5000, &mut rng);
    let (refused, _) = drive(
        &mut Steering::new(Features::ALL, Forms::NONE, Some(first.save())),
        200,
        &mut rng,
    );
    assert!(refused <= 40, "{refused} of 200 were refused");
}

#[test]
fn a_feature_that_is_switched_off_is_never_picked() {
    let mut steering = Steering::new(Features::ALL - Feature::Floats, Forms::NONE, None);
    let (_, seen) = drive(&mut steering, 3000, &mut Rng::with_seed(3));
    assert!(
        !seen.contains(Feature::Floats) && seen.contains(Feature::Switches),
        "{seen:?}"
    );
}

/// Generates modules for a subject that declines most of the subgroup operations. Gives how many
/// of the modules with such an operation it took, and how many it declined.
fn drive_subgroups(steering: &mut Steering, modules: usize, rng: &mut Rng) -> [usize; 2] {
    let subgroup = Op::GroupNonUniformElect.0..=Op::GroupNonUniformQuadSwap.0;
    let mut counts = [0; 2];
    for _ in 0..modules {
        let config = steering.menu(Profile::Vulkan).draw(rng);
        let generated = config.from_seed(rng.u64(..));
        let words = generated.words();
        let ops = stream::instructions(&words).map(|it| it.op().0);
        let ops = Vec::from_iter(ops.filter(|op| subgroup.contains(op)));
        let is_declined = ops.iter().any(|op| op % 3 != 0);
        let feedback = if is_declined {
            Feedback::Wasted(1.0)
        } else {
            Feedback::Useful
        };
        let used = generated.features() | config.required;
        steering.learn(&config, (used, Forms::NONE), &generated.chosen, feedback);
        counts[usize::from(is_declined)] += usize::from(!ops.is_empty());
    }
    counts
}

#[test]
fn unsupported_operations_do_not_shield_the_others_of_their_feature() {
    let allowed = "subgroups,floats,switches,calls,logic,shifts".parse::<Features>();
    let allowed = allowed.unwrap().with_needs();
    for seed in 0..4 {
        let (mut steering, mut rng) = (
            Steering::new(allowed, Forms::NONE, None),
            Rng::with_seed(seed),
        );
        drive_subgroups(&mut steering, 1000, &mut rng);
        // What was learned survives saving.
        let mut steering = Steering::new(allowed, Forms::NONE, Some(steering.save()));
        let [taken, declined] = drive_subgroups(&mut steering, 500, &mut rng);
        // The allowance is still spent on asking again.
        assert!(
            taken > 100 && declined <= 75,
            "seed {seed}: {taken} taken, {declined} declined"
        );
    }
}

#[test]
fn features_that_have_not_met_are_asked_for_together() {
    let (a, b) = (Feature::Switches, Feature::Int8);
    let mut steering = Steering::new(Features::ALL, Forms::NONE, None);
    for _ in 0..50 {
        for missing in [a, b] {
            steering.learn(
                &Config::default(),
                (Features::ALL - missing, Forms::NONE),
                &Terms::NONE,
                Feedback::Useful,
            );
        }
    }
    let steering = Steering::new(Features::ALL, Forms::NONE, Some(steering.save()));
    let (menu, mut rng) = (steering.menu(Profile::Any), Rng::with_seed(5));
    let asked = (0..5000).map(|_| menu.draw(&mut rng).required);
    let count = asked.filter(|it| it.contains(a) && it.contains(b)).count();
    // By chance alone it would be less than one.
    assert!(count > 20, "{count}");
}

#[test]
fn without_kernels_every_kind_of_shader_is_drawn_and_no_kernel() {
    let steering = Steering::new(Features::ALL - Feature::Kernels, Forms::NONE, None);
    let (menu, mut rng) = (steering.menu(Profile::Any), Rng::with_seed(5));
    let modules = (0..1000).map(|seed| menu.draw(&mut rng).from_seed(seed));
    let seen = modules.fold(Features::NONE, |seen, it| seen | it.features());
    assert!(!seen.contains(Feature::Kernels));
    assert!(seen.contains(Feature::Linkage), "Vulkan has no linkage");
}

#[test]
fn a_form_that_is_always_declined_is_avoided_and_stays_known() {
    let (bad, mut rng) = (spvtrip_llvm::Form::Freeze, Rng::with_seed(1));
    let mut drive = |steering: &mut Steering| {
        let (mut refused, mut seen) = (0, Forms::NONE);
        for _ in 0..1000 {
            let menu = steering.menu(Profile::Kernel);
            let mut config = menu.draw(&mut rng);
            let forms = menu.draw_forms(&mut config, &mut rng);
            let feedback = if forms.contains(bad) {
                Feedback::Wasted(1.0)
            } else {
                Feedback::Useful
            };
            steering.learn(&config, (config.required, forms), &Terms::NONE, feedback);
            (refused, seen) = (refused + usize::from(forms.contains(bad)), seen | forms);
        }
        (refused, seen)
    };
    let mut steering = Steering::new(Features::ALL, Forms::ALL, None);
    let (refused, seen) = drive(&mut steering);
    assert!(refused < 20 && seen == Forms::ALL, "{refused}, {seen:?}");
    let (again, _) = drive(&mut Steering::new(
        Features::ALL,
        Forms::ALL,
        Some(steering.save()),
    ));
    assert!(again < 10, "{again}");
}
