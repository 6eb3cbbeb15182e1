//! `ibnetdiscover`.

fn main() -> std::process::ExitCode {
    ib_diags::tools::ibnetdiscover::TOOL.main()
}
