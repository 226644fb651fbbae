fn main() -> std::process::ExitCode {
    margent::run(margent::Builder::default())
}
