# The image of grabbench. build-image.sh prepares the files and builds it.
FROM scratch
COPY grabbench /bin/grabbench
COPY certs /etc/ssl/certs
COPY --chown=65532:65532 empty /tmp
COPY --chown=65532:65532 empty /results
USER 65532:65532
ENV PATH=/bin
WORKDIR /results
ENTRYPOINT ["grabbench"]
