# It depends on nothing, so that `sudo make install` does not run cargo as root.
# On musl Rust links statically by default, and then cannot make a shared library.
$(phplibdir)/talario.so:
	cd "$(srcdir)" && MAKEFLAGS= RUSTFLAGS="$(RUSTFLAGS) -C target-feature=-crt-static" PHP_CONFIG="$(TALARIO_PHP_CONFIG)" "$(CARGO)" build --release --locked --package talario-php --target-dir "$(builddir)/target"
	mkdir -p "$(phplibdir)"
	cp "$(builddir)/target/release/$(TALARIO_LIBRARY)" "$@"
