//! `iblinkinfo`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::iblinkinfo::TOOL.main()
}
