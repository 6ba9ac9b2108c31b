"""The baseline that `benchmarks.speed` runs in an environment of its own: dlt merges a CSV through Arrow."""

import sys
import tempfile
import time

import dlt
from pyarrow import csv

path, url = sys.argv[1:]
with tempfile.TemporaryDirectory() as folder:
    started = time.perf_counter()
    pipeline = dlt.pipeline("baseline", folder, destination=dlt.destinations.postgres(url), dataset_name="dlt_baseline")
    table = csv.read_csv(path)
    pipeline.run(
        table, table_name="invoices", write_disposition="merge", primary_key="invoice_number", loader_file_format="csv"
    )
    print(time.perf_counter() - started)
