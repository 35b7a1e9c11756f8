FROM python:3.11-slim AS build
RUN python -m venv /opt/karmada-queues
ENV PATH=/opt/karmada-queues/bin:$PATH
WORKDIR /src
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
COPY --from=build /opt/karmada-queues /opt/karmada-queues
RUN useradd --uid 10001 --user-group --no-create-home queues && install -d -o queues -g queues /data
ENV PATH=/opt/karmada-queues/bin:$PATH KQ_DATA_DIR=/data PYTHONUNBUFFERED=1 HOME=/tmp
USER 10001:10001
EXPOSE 8000 8443
ENTRYPOINT ["karmada-queues"]
CMD ["serve", "--host=0.0.0.0"]
