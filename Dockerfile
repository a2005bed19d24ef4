FROM python:3.11-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
# services/roost/migrations is a link to migrations/, so both must come along.
COPY migrations migrations
COPY services services
# py-rattler only installs the servers of the demo.
RUN python -m venv /opt/roost \
    && /opt/roost/bin/pip install --no-cache-dir --constraint constraints.txt . \
    && /opt/roost/bin/pip uninstall --yes py-rattler

FROM python:3.11-slim
COPY --from=build /opt/roost /opt/roost
# The base image has no bytecode, and a read-only root could never keep any.
RUN python -m compileall -q -x '/(site-packages|tests?)/' /usr/local/lib/python3.11
# descheduler's manifests call /bin/descheduler. An arbitrary user id runs in group 0.
RUN ln -s /opt/roost/bin/descheduler /bin/descheduler \
    && install -d -o 65532 -g 0 -m 0775 /var/lib/roost
ENV PATH=/opt/roost/bin:$PATH HOME=/tmp XDG_DATA_HOME=/var/lib PYTHONDONTWRITEBYTECODE=1
USER 65532:0
EXPOSE 8080
ENTRYPOINT ["roost"]
CMD ["--help"]
