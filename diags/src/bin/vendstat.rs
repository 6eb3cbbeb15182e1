//! `vendstat`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::vendstat::TOOL.main()
}
