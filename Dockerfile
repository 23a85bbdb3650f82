# Use `make image`: it checks Karmada's CRD archives and lays out the context.
FROM docker.io/library/rust:1.95-bookworm AS program
COPY . /source
RUN program=$(/source/hack/build-static) && cp "$program" /karmada-install

FROM scratch
LABEL org.opencontainers.image.title=karmada-install org.opencontainers.image.licenses=Apache-2.0
COPY crds /crds
COPY --from=program /karmada-install /karmada-install
# One heap, which gives large blocks back at once.
ENV GLIBC_TUNABLES=glibc.malloc.arena_max=1:glibc.malloc.mmap_threshold=32768:glibc.malloc.top_pad=0
USER 65532:65532
ENTRYPOINT ["/karmada-install"]
CMD ["run"]
