# The container in which the tests are built and run when their cluster is kind. tests/testbed/kind builds it.
FROM docker.io/library/rust:1.95-bookworm
COPY lib.sh install-tools /setup/hack/
RUN /setup/hack/install-tools api cosign helm node
# The checkout is read-only, and belongs to another user.
RUN git config --global safe.directory '*'
ENV CARGO_HOME=/cache/cargo CARGO_TARGET_DIR=/cache/target BUILDAH_ISOLATION=chroot
# buildah cannot keep its overlay mounts on the overlay file system of the container.
VOLUME /var/lib/containers
