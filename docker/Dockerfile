# Build from the repository's root: docker build -f docker/Dockerfile -t descent-lease .

# This image has a C compiler, and the package's build fetches Node.js for the pages.
FROM python:3.11-bookworm AS build
COPY . /source
WORKDIR /source
RUN python -m venv /opt/descent-lease \
    && /opt/descent-lease/bin/pip install --no-cache-dir '.[postgres]' \
    && /opt/descent-lease/bin/pip uninstall --yes pip setuptools
# A failed compilation falls back to the sources without an error; here it must not.
RUN /opt/descent-lease/bin/python -I -c \
    'from descent_lease.server.run import COMPILED; assert COMPILED, "not compiled"'

FROM python:3.11-slim-bookworm
RUN groupadd --gid 10001 descent \
    && useradd --uid 10001 --gid descent --home-dir /data --no-create-home descent \
    && install --directory --owner descent --group descent --mode 700 /data
COPY --from=build /opt/descent-lease /opt/descent-lease
ENV PATH=/opt/descent-lease/bin:$PATH \
    DESCENT_LEASE_HOST=0.0.0.0 \
    DESCENT_LEASE_PORT=8750 \
    DESCENT_LEASE_DATA=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8750
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["python", "-c", \
    "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['DESCENT_LEASE_PORT'])); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["descent-lease"]
CMD ["serve"]
