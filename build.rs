//! Scripts run a single query thousands of times, and most of its time is the program's start.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|environment| environment == "gnu") {
        // One shared library fewer to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
