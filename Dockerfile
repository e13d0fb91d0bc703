# Home Assistant's add-on. For any other use, see deploy/Dockerfile.
# Debian, since Numba has no wheels for Alpine.
FROM python:3.11-slim-bookworm AS installed
RUN apt-get update && apt-get install --yes --no-install-recommends binutils
WORKDIR /source
COPY . .
# The server draws no charts, and uses no radio of its own.
RUN sh deploy/install.sh /opt/roomprint . matplotlib contourpy fonttools kiwisolver bleak dbus-fast

FROM python:3.11-slim-bookworm
ARG BUILD_VERSION BUILD_ARCH
LABEL io.hass.type="app" io.hass.version="$BUILD_VERSION" io.hass.arch="$BUILD_ARCH"
COPY --from=installed /opt/roomprint /opt/roomprint
COPY deploy/add-on /opt/add-on
# Kernels are compiled for the processor that runs them, so a published image cannot hold them.
ENV PATH=/opt/roomprint/bin:$PATH ROOMPRINT_DATA=/data NUMBA_CACHE_DIR=/data/kernels PYTHONPYCACHEPREFIX=/data/bytecode
CMD ["sh", "/opt/add-on/run.sh"]
