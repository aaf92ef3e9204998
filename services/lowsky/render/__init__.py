"""Makes labelled aerial pictures of machines and structures, and the patrol demo."""
