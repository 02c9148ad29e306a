//! The shrinker's tests, with SPIRV-Tools as the judge of validity.

mod cases;
mod chains;
mod cures;
mod debug_info;
mod fallbacks;
mod features;
mod lapses;
mod minimality;
mod reference;
mod released;
mod search;
mod triggers;
mod validity;
