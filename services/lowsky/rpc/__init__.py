"""What every gRPC server and caller shares: tokens, TLS, limits, and the detector's stub."""
