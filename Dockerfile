# The Hindsight server and Dagster need different versions of protobuf, so each has its own image.
FROM python:3.11-slim AS base
RUN pip install --no-cache-dir uv \
    && useradd --uid 1000 --create-home --home-dir /data payecho
ENV UV_SYSTEM_PYTHON=1 UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 PYTHONUNBUFFERED=1

FROM base AS hindsight
RUN uv pip install 'hindsight-api-slim[local-onnx]==1.2.0' 'openai<3'
USER payecho
WORKDIR /data
CMD ["hindsight-api"]

FROM base AS payecho
COPY pyproject.toml constraints.txt README.md /source/
COPY payecho_pipeline /source/payecho_pipeline
RUN uv pip install -c /source/constraints.txt '/source[celery,s3,sftp]'
USER payecho
WORKDIR /data
ENV PAYECHO_HOME=/data PAYECHO_DASHBOARD_HOST=0.0.0.0
EXPOSE 8000
ENTRYPOINT ["payecho"]
CMD ["service"]
