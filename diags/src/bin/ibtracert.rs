//! `ibtracert`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibtracert::TOOL.main()
}
