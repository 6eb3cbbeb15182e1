//! `ibstatus`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibstatus::TOOL.main()
}
