//! `ibrouters`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibrouters::TOOL.main()
}
