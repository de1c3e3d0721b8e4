dnl Cargo builds the whole extension. `cargo xtask dist` puts this folder's files at the top of the source archive.

PHP_ARG_ENABLE([talario],
  [whether to enable Talario],
  [AS_HELP_STRING([--enable-talario], [Build Talario, which needs Rust 1.94 and libclang])],
  [yes])

if test "$PHP_TALARIO" != "no"; then
  AC_PATH_PROG([CARGO], [cargo], [no], [$PATH:$HOME/.cargo/bin])
  if test "$CARGO" = "no"; then
    AC_MSG_ERROR([cargo was not found. Install Rust 1.94 or later, from https://rustup.rs])
  fi
  if test "$($PHP_CONFIG --vernum)" -lt 80200; then
    AC_MSG_ERROR([Talario needs PHP 8.2 or later])
  fi

  AS_CASE([$host_os], [darwin*], [TALARIO_LIBRARY=libtalario_php.dylib], [TALARIO_LIBRARY=libtalario_php.so])
  TALARIO_PHP_CONFIG=$PHP_CONFIG
  PHP_MODULES="$PHP_MODULES \$(phplibdir)/talario.so"

  PHP_SUBST([CARGO])
  PHP_SUBST([TALARIO_LIBRARY])
  PHP_SUBST([TALARIO_PHP_CONFIG])
  PHP_ADD_MAKEFILE_FRAGMENT([$abs_srcdir/Makefile.frag], [$abs_srcdir], [$abs_builddir])
  dnl Without one, configure prints an error.
  PHP_ADD_BUILD_DIR([$abs_builddir/target])
fi
