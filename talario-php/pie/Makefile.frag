# It depends on nothing, so that `sudo make install` does not run cargo as root.
$(phplibdir)/talario.so:
	cd "$(srcdir)" && MAKEFLAGS= PHP_CONFIG="$(TALARIO_PHP_CONFIG)" "$(CARGO)" build --release --locked --package talario-php --target-dir "$(builddir)/target"
	mkdir -p "$(phplibdir)"
	cp "$(builddir)/target/release/$(TALARIO_LIBRARY)" "$@"
