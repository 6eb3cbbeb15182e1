mod copies;
#[cfg(target_arch = "x86_64")]
mod ordering;
