//! `ibroute`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibroute::TOOL.main()
}
