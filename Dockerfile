# The server, from the wheel that `make wheel` has built. docs/server.md says how to run it.
# The base needs Python 3.11 or later with pip, and a glibc as new as the one that built the wheel.
ARG BASE=python:3.11-slim
FROM ${BASE}

COPY dist/*.whl /tmp/wheel/
RUN PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-index --no-cache-dir /tmp/wheel/*.whl \
 && rm -r /tmp/wheel \
 && install -d -o 10001 -g 10001 -m 700 /var/lib/stockade

USER 10001:10001
ENV XDG_STATE_HOME=/var/lib XDG_CACHE_HOME=/var/lib/stockade/cache
VOLUME /var/lib/stockade
EXPOSE 8700
HEALTHCHECK CMD ["python3", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8700); c.request('GET', '/health'); assert c.getresponse().status == 200"]

ENTRYPOINT ["stockade", "serve", "--listen", "0.0.0.0:8700"]
# A default container allows no namespaces, and so no other tier.
CMD ["--tier", "wasm"]
