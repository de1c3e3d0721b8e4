# PHP-FPM on Debian, with the extension. In a checkout: docker build --file docker/debian.Dockerfile --tag talario .
ARG BASE=php:8.4-fpm

FROM rust:1-slim AS rust

FROM ${BASE} AS build
COPY --from=rust /usr/local/rustup /usr/local/rustup
COPY --from=rust /usr/local/cargo /usr/local/cargo
ENV RUSTUP_HOME=/usr/local/rustup CARGO_HOME=/usr/local/cargo PATH=/usr/local/cargo/bin:$PATH
RUN apt-get update && apt-get install --yes --no-install-recommends libclang-dev
WORKDIR /talario
COPY . .
RUN cargo build --release --locked --package talario-php && strip target/release/libtalario_php.so

FROM ${BASE}
COPY --from=build /talario/target/release/libtalario_php.so /tmp/talario.so
RUN mv /tmp/talario.so "$(php-config --extension-dir)" && docker-php-ext-enable talario && php --ri talario
