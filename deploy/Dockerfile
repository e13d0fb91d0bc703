# This image has not been built or run by the project. From the top of a checkout:
#   docker build -f deploy/Dockerfile -t roomprint .
# Debian, since Numba has no wheels for Alpine.
FROM python:3.11-slim-bookworm AS installed
RUN apt-get update && apt-get install --yes --no-install-recommends binutils
WORKDIR /source
COPY . .
RUN sh deploy/install.sh /opt/roomprint ".[postgres]"

FROM python:3.11-slim-bookworm
COPY --from=installed /opt/roomprint /opt/roomprint
RUN useradd --create-home --uid 1000 roomprint && install -d -o roomprint -g roomprint -m 700 /data
USER roomprint
# Compiled kernels and bytecode live in the volume, so that a new container of the same image starts quickly.
ENV PATH=/opt/roomprint/bin:$PATH ROOMPRINT_DATA=/data NUMBA_CACHE_DIR=/data/kernels PYTHONPYCACHEPREFIX=/data/bytecode
VOLUME /data
EXPOSE 8003
ENTRYPOINT ["roomprint"]
CMD ["serve", "--host", "0.0.0.0"]
