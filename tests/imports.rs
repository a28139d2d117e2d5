//! The order of imports, as src/lib.rs lists the modules and docs/architecture.md explains them.

use std::fs;
use std::path::Path;

/// These know nothing of files, devices or time.
const PURE: [&str; 5] = ["error", "text", "wire", "model", "health"];

/// Test code may import anything.
const TEST_MODULES: [&str; 4] = ["tests", "testing", "faulty", "manual"];

type ModulePath = Vec<String>;

/// Each source file's module path and text.
fn sources(folder: &Path, module: &[String], found: &mut Vec<(ModulePath, String)>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let mut inner = module.to_vec();
        inner.extend((name != "mod").then(|| name.to_owned()));
        if TEST_MODULES.contains(&name) {
            continue;
        } else if path.is_dir() {
            sources(&path, &inner, found);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            found.push((inner, fs::read_to_string(&path).unwrap()));
        }
    }
}

/// The absolute form of each path in the text that begins with `crate` or `super`. A group in braces
/// ends a path with an empty name.
fn imports(module: &[String], text: &str) -> Vec<ModulePath> {
    let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let paths = lines.flat_map(|line| line.split(move |c| !is_in_path(c)));
    let resolve = |path: &str| {
        let mut resolved = module.to_vec();
        for name in path.split("::") {
            match name {
                "crate" => resolved.clear(),
                "super" => _ = resolved.pop(),
                _ => resolved.push(name.to_owned()),
            }
        }
        resolved
    };
    paths.filter(|it| it.starts_with("crate::") || it.starts_with("super::")).map(resolve).collect()
}

/// Why a module may not import a path, if it may not.
fn objection(order: &[&str], module: &[String], import: &[String]) -> Option<&'static str> {
    let (from, to) = (module[0].as_str(), import[0].as_str());
    let rank = |name| order.iter().position(|&listed| listed == name);
    if rank(to).is_none() || rank(to) > rank(from) {
        return Some("it is not listed earlier");
    }
    if PURE.contains(&from) && !PURE.contains(&to) {
        return Some("it is not pure");
    }
    let is_of_command = from == "tools" && to == "tools" && module.len() > 2;
    let is_own = |name: &str| import.len() > 2 && import[1] == module[1] && import[2] == name;
    (is_of_command && !is_own(&module[2]) && !is_own("shared")).then_some("it is another command")
}

#[test]
fn a_module_imports_only_from_those_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let library = fs::read_to_string(root.join("lib.rs")).unwrap();
    let order: Vec<_> =
        library.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let (mut files, mut faults) = (Vec::new(), Vec::new());
    sources(&root, &[], &mut files);
    files.retain(|(module, _)| order.contains(&module[0].as_str()));
    assert!(files.len() > 100, "only {} files were found", files.len());
    for (module, text) in &files {
        for import in imports(module, text) {
            if let Some(why) = objection(&order, module, &import) {
                faults.push(format!("{} imports {}: {why}", module.join("::"), import.join("::")));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn each_kind_of_bad_import_is_noticed() {
    let objections = |module: &str, text| {
        let module: ModulePath = module.split("::").map(String::from).collect();
        let order = ["wire", "sys", "model", "tools"];
        imports(&module, text).iter().filter_map(|it| objection(&order, &module, it)).count()
    };
    assert_eq!(objections("model::names", "use crate::wire::Lid; use super::Node;"), 0);
    assert_eq!(objections("wire::ids", "fn f() { crate::model::g() }"), 1);
    assert_eq!(objections("wire", "use super::model::Node; use crate::{model, sys};"), 2);
    assert_eq!(objections("model", "use crate::sys::host;"), 1);
    assert_eq!(objections("tools::legacy::ibping", "use super::shared::serve;"), 0);
    assert_eq!(objections("tools::legacy::ibping", "use super::ibstat::TOOL;"), 1);
    assert_eq!(objections("tools::native::top", "use crate::tools::legacy::shared::scan;"), 1);
}
