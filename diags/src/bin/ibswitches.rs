//! `ibswitches`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibswitches::TOOL.main()
}
