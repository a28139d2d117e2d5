fn main() -> std::process::ExitCode {
    ibdiag::main()
}
