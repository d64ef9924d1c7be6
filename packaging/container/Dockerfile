# Puts the bundle into an image. The context is a folder that holds the bundle and set-up.sh;
# docs/containers.md has the commands.
ARG BASE=docker.io/library/debian:12-slim
FROM $BASE
RUN --mount=type=bind,target=/context sh /context/set-up.sh /context/fabricmark-*-bundle.tar.gz
CMD ["fabricmark", "--help"]
