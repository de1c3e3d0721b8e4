# PHP-FPM on Alpine, with the extension. In a checkout: docker build --file docker/alpine.Dockerfile --tag talario .
ARG BASE=php:8.4-fpm-alpine

FROM rust:1-alpine AS rust

FROM ${BASE} AS build
COPY --from=rust /usr/local/rustup /usr/local/rustup
COPY --from=rust /usr/local/cargo /usr/local/cargo
ENV RUSTUP_HOME=/usr/local/rustup CARGO_HOME=/usr/local/cargo PATH=/usr/local/cargo/bin:$PATH
RUN apk add --no-cache build-base clang-dev
WORKDIR /talario
COPY . .
RUN cargo build --release --locked --package talario-php && strip target/release/libtalario_php.so

FROM ${BASE}
COPY --from=build /talario/target/release/libtalario_php.so /tmp/talario.so
RUN apk add --no-cache libgcc && mv /tmp/talario.so "$(php-config --extension-dir)" && docker-php-ext-enable talario && php --ri talario
