//! Each preset gives the same verdicts with and without its fork servers.

use spvtrip_oracle::{Case, PassList, Settings, Subjects, judge, starts};

const PRESETS: [&str; 10] = [
    "installed-spirv-opt",
    "spirv-val",
    "mlir-22",
    "mlir-opt-22",
    "llvm-spirv-15",
    "llvm-spirv-writer-15",
    "llvm-opt-15",
    "llc-22",
    "spirv-cross",
    "glslang",
];
/// How often a module on which the two ways differ is run again, since a tool may vary by itself.
const MOST_RUNS: usize = 20;

/// `SPVTRIP_MODULES` replaces the number of modules, and `SPVTRIP_PRESETS` the list.
#[test]
#[ignore = "needs the tools of all presets"]
fn each_preset_gives_the_same_verdicts_forked_and_plain() {
    let modules = std::env::var("SPVTRIP_MODULES").map_or(10, |it| it.parse().unwrap());
    let (names, mut differences) = (std::env::var("SPVTRIP_PRESETS"), Vec::new());
    for name in names
        .as_deref()
        .map_or(PRESETS.to_vec(), |it| it.split(',').collect())
    {
        let subject = Subjects::default().get(name).unwrap();
        assert!(
            starts(&subject)
                .unwrap()
                .iter()
                .all(|it| it.plain_because.is_none()),
            "{name}"
        );
        let passes = Vec::from_iter(
            PassList::of(&subject)
                .unwrap()
                .passes
                .into_iter()
                .filter(|it| it.drawn),
        );
        let (mut findings, mut varying) = (0, 0);
        for seed in 0..modules {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut case = Case::new(subject.generator().from_seed(seed).words());
            let pipeline = (0..3).filter_map(|_| Some(rng.choice(&passes)?.name.clone()));
            case.rules.passes = subject.has_passes().then(|| pipeline.collect());
            let run = |fork_server| {
                let mut settings = Settings::default();
                settings.fork_server = fork_server;
                let verdict = judge(&subject, &case, &settings, &mut |_| {}).unwrap();
                (verdict.kind, verdict.signature)
            };
            let (forked, plain) = (run(true), run(false));
            findings += usize::from(plain.0.is_finding());
            if forked != plain {
                match (0..MOST_RUNS).any(|_| run(false) != plain || run(true) != forked) {
                    true => varying += 1,
                    false => {
                        differences.push(format!("seed {seed}: {forked:?} forked, {plain:?} plain"))
                    }
                }
            }
        }
        println!(
            "{name}: {modules} modules, {findings} findings, {varying} on which the tool varies by itself"
        );
    }
    assert!(differences.is_empty(), "{differences:#?}");
}
