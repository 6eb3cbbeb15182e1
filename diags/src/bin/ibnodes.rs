//! `ibnodes`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibnodes::TOOL.main()
}
