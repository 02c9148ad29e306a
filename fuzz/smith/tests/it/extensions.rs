//! The shapes of the KHR and EXT extensions come up.
