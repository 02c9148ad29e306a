# One image for the service and its workers. From the root of the repository:
#
#   docker build -f service/deploy/Dockerfile -t spvtrip .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path service --root /usr/local

# To test a command subject, add its program and a spvtrip.toml to this stage.
FROM debian:bookworm-slim
COPY --from=build /usr/local/bin/spvtrip /usr/local/bin/spvtrip
USER 10001
WORKDIR /tmp
EXPOSE 7878
ENTRYPOINT ["spvtrip"]
