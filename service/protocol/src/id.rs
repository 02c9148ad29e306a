//! The numbers by which things are named. Each has a type, so that none passes for another.

macro_rules! ids {
    ($($name:ident: $about:literal,)*) => {$(
        #[doc = $about]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        pub struct $name(pub i64);

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = std::num::ParseIntError;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.parse().map(Self)
            }
        }
    )*};
}

ids! {
    ActionId: "The number of what a person did at once, to one bug or to many.",
    ArtifactId: "The number of an uploaded file.",
    BugId: "A bug's number, which never changes.",
    BuildId: "The number of one build of a subject.",
    EventId: "The number of an entry in a bug's history.",
    FindingId: "The number of a finding that is kept.",
    LeaseId: "Names one lease of one task.",
    RunId: "A run's number.",
    SignatureId: "The number of one variant of a signature.",
    TaskId: "A task's number.",
    WorkerId: "The number of one worker process.",
}
