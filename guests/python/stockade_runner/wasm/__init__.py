"""What only the WebAssembly guest needs."""
